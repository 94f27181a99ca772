// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace mlx5_model {
class ModelRegisters;
}

namespace hmm_p2p {

/// Of the whole NIC, since it started. A loopback transfer counts once "from" and once "to".
struct nic_counters {
  std::uint64_t payload_to_peer = 0;  ///< bytes, as are the next three
  std::uint64_t payload_from_peer = 0;
  std::uint64_t payload_to_ram = 0;
  std::uint64_t payload_from_ram = 0;
  std::uint64_t page_faults = 0;
  std::uint64_t failed_page_faults = 0;
  std::uint64_t stray_dma = 0;
  std::uint64_t unrouted_peer_dma = 0;
  std::uint64_t dropped_datagrams = 0;

  [[nodiscard]] std::uint64_t peer_bytes() const noexcept {
    return payload_to_peer + payload_from_peer;
  }
  [[nodiscard]] std::uint64_t ram_bytes() const noexcept {
    return payload_to_ram + payload_from_ram;
  }
  [[nodiscard]] nic_counters operator-(const nic_counters& earlier) const noexcept;
};

/// mlx5-model's own account of its DMA.
class nic_model {
 public:
  /// Empty for a real card, and without root.
  [[nodiscard]] static std::optional<nic_model> open(const std::string& device_name);

  [[nodiscard]] nic_counters counters() const;

 private:
  explicit nic_model(std::shared_ptr<const mlx5_model::ModelRegisters> registers)
      : registers_(std::move(registers)) {}

  std::shared_ptr<const mlx5_model::ModelRegisters> registers_;
};

}  // namespace hmm_p2p
