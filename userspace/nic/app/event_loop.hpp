// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>

#include "app/options.hpp"
#include "base/unix_socket.hpp"
#include "pci/vfio_user_server.hpp"

namespace mlx5_model {

// Sleeps until QEMU, the linked model, a timer or a signal has something for the function.
class EventLoop {
 public:
  EventLoop(Function& function, const Options& options);

  // Until QEMU disconnects, or SIGINT, SIGTERM or SIGHUP arrives.
  void run();

 private:
  [[nodiscard]] bool serve_qemu();
  void serve_link();

  Function& function_;
  UniqueFd signals_;
  std::optional<UnixListener> link_listener_;
  std::optional<UnixListener> qemu_listener_;
  std::optional<VfioUserServer> server_;
};

}  // namespace mlx5_model
