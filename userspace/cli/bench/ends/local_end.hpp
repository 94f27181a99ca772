// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/ends/bench_end.hpp"
#include "bench/ends/process.hpp"
#include "bench/ends/switch_keeper.hpp"

#include <hmm_p2p/nic_model.hpp>

namespace hmm_p2p::bench {

class local_end final : public bench_end {
 public:
  explicit local_end(device_choice devices);

  host_info describe() override { return info_; }
  void start(const job& task) override;
  end_report finish(std::chrono::seconds patience) override;

 private:
  struct running {
    job task;
    scratch_file gpu_report{};
    scratch_file perftest_report{};
    tally nic_at_start{};
    std::optional<process> program{};
  };

  void set_switch(memory_mode mode);
  void launch(running& run) const;
  [[nodiscard]] tally nic_counts() const;

  device_choice devices_;
  host_info info_;
  std::optional<nic_model> model_;
  std::optional<switch_keeper> switch_;
  std::unique_ptr<running> running_;
};

}  // namespace hmm_p2p::bench
