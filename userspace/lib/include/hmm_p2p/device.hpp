// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/handle.hpp>

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hmm_p2p {

struct device_info {
  std::string name;         ///< "mlx5_0"
  std::string pci_address;  ///< "0000:03:00.0"; empty for a software device
};

[[nodiscard]] std::vector<device_info> list_devices();

/// One port of an open RDMA device.
class device {
 public:
  /// An empty name opens the first device. Without `gid_index`, a RoCE port uses its best GID
  /// (version 2 and IPv4 first), and an InfiniBand port is addressed by LID.
  explicit device(const std::string& name = {}, std::uint8_t port = 1,
                  std::optional<std::uint8_t> gid_index = {});

  [[nodiscard]] ibv_context* get() const noexcept { return context_.get(); }
  [[nodiscard]] const device_info& info() const noexcept { return info_; }
  [[nodiscard]] const ibv_device_attr_ex& attributes() const noexcept { return attributes_; }
  [[nodiscard]] std::uint8_t port() const noexcept { return port_; }
  [[nodiscard]] ibv_port_attr query_port() const;
  /// Set when packets carry a global routing header.
  [[nodiscard]] std::optional<std::uint8_t> gid_index() const noexcept { return gid_index_; }

  [[nodiscard]] bool supports_odp() const noexcept;
  [[nodiscard]] bool supports_implicit_odp() const noexcept;
  /// Whether a region can ask for the direct path, with `access_odp_p2p`.
  [[nodiscard]] bool supports_odp_p2p() const noexcept;
  /// Whether mlx5 reports a page fault by its page, and not by its work request. Empty if the
  /// device does not tell.
  [[nodiscard]] std::optional<bool> uses_memory_fault_scheme() const;

 private:
  handle<ibv_context, ibv_close_device> context_;
  device_info info_;
  ibv_device_attr_ex attributes_{};
  std::uint8_t port_;
  std::optional<std::uint8_t> gid_index_;
};

}  // namespace hmm_p2p
