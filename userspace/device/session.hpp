// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <functional>
#include <string>

#include "device/event_loop.hpp"
#include "device/stats_file.hpp"

namespace pci_model {

// Serves one QEMU. However that ends, the counters go to `stats`, unless that path is empty.
void serve_session(EventLoop& loop, const std::string& socket, const std::string& stats,
                   const std::function<NamedCounters()>& counters);

}  // namespace pci_model
