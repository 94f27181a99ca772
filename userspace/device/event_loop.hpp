// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "device/unix_socket.hpp"
#include "device/vfio_user_server.hpp"

namespace pci_model {

// A descriptor of the model's own that can wake it.
class EventSource {
 public:
  virtual ~EventSource() = default;

  // Called before each sleep, for what to wait on. A negative descriptor is left out.
  [[nodiscard]] virtual pollfd prepare() = 0;
  virtual void handle(short events) = 0;
};

// Sleeps until QEMU, a source, a timer or a signal has something for the function.
class EventLoop {
 public:
  // Takes over the signals, so that sockets made from here on are removed after one.
  explicit EventLoop(Function& function);

  void watch(EventSource& source) { sources_.push_back(&source); }
  // The socket's file tells others that the model is ready, so this comes last.
  void listen(const std::string& path) { qemu_listener_.emplace(path); }

  // After listen(), and until QEMU disconnects, or SIGINT, SIGTERM or SIGHUP arrives.
  void run();

 private:
  [[nodiscard]] bool serve_qemu();

  Function& function_;
  UniqueFd signals_;
  std::vector<EventSource*> sources_;
  std::optional<UnixListener> qemu_listener_;
  std::optional<VfioUserServer> server_;
};

}  // namespace pci_model
