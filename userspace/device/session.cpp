// SPDX-License-Identifier: GPL-2.0
#include "device/session.hpp"

#include <cstdio>

namespace pci_model {

void serve_session(EventLoop& loop, const std::string& socket, const std::string& stats,
                   const std::function<NamedCounters()>& counters) {
  loop.listen(socket);
  std::optional<StatsFile> file;
  if (!stats.empty()) file.emplace(stats);

  std::printf("listening on %s\n", socket.c_str());
  std::fflush(stdout);
  try {
    loop.run();
  } catch (...) {
    if (file) file->write(counters());
    throw;
  }
  if (file) file->write(counters());
}

}  // namespace pci_model
