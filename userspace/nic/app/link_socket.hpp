// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>

#include "app/options.hpp"
#include "device/event_loop.hpp"
#include "hca/port.hpp"

namespace mlx5_model {

// Plugs the port into another model, if the options ask for it, and keeps their frames moving.
class LinkSocket : public EventSource {
 public:
  LinkSocket(Port& port, const Options& options);

  [[nodiscard]] pollfd prepare() override;
  void handle(short events) override;

 private:
  Port& port_;
  std::optional<UnixListener> listener_;
};

}  // namespace mlx5_model
