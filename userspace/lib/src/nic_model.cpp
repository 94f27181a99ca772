// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/nic_model.hpp>

#include <model_registers.hpp>

#include <utility>

namespace hmm_p2p {
namespace {

using mlx5_model::Counter;

constexpr auto fields = std::to_array<std::pair<std::uint64_t nic_counters::*, Counter>>({
    {&nic_counters::payload_to_peer, Counter::payload_to_peer},
    {&nic_counters::payload_from_peer, Counter::payload_from_peer},
    {&nic_counters::payload_to_ram, Counter::payload_to_ram},
    {&nic_counters::payload_from_ram, Counter::payload_from_ram},
    {&nic_counters::page_faults, Counter::page_faults},
    {&nic_counters::failed_page_faults, Counter::failed_page_faults},
    {&nic_counters::stray_dma, Counter::stray_dma},
    {&nic_counters::unrouted_peer_dma, Counter::unrouted_peer_dma},
    {&nic_counters::dropped_datagrams, Counter::dropped_datagrams},
});

}  // namespace

nic_counters nic_counters::operator-(const nic_counters& earlier) const noexcept {
  nic_counters difference;
  for (const auto& [field, counter] : fields) difference.*field = this->*field - earlier.*field;
  return difference;
}

std::optional<nic_model> nic_model::open(const std::string& device_name) {
  auto registers = mlx5_model::ModelRegisters::open(device_name);
  if (!registers) return std::nullopt;
  return nic_model(std::make_shared<const mlx5_model::ModelRegisters>(std::move(*registers)));
}

nic_counters nic_model::counters() const {
  nic_counters counts;
  for (const auto& [field, counter] : fields) counts.*field = registers_->read(counter);
  return counts;
}

}  // namespace hmm_p2p
