// SPDX-License-Identifier: GPL-2.0
#include "model_flush.hpp"

#include <model_registers.hpp>

#include <filesystem>
#include <vector>

namespace hmm_p2p {

void land_model_writes() {
  static const std::vector<mlx5_model::ModelRegisters> models = [] {
    std::vector<mlx5_model::ModelRegisters> found;
    std::error_code no_rdma;
    for (const auto& nic : std::filesystem::directory_iterator("/sys/class/infiniband", no_rdma)) {
      auto model = mlx5_model::ModelRegisters::open(nic.path().filename().native());
      if (model && model->queues_writes()) found.push_back(std::move(*model));
    }
    return found;
  }();
  for (const mlx5_model::ModelRegisters& model : models) model.land_writes();
}

}  // namespace hmm_p2p
