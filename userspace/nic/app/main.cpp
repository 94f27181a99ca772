// SPDX-License-Identifier: GPL-2.0
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "app/link_socket.hpp"
#include "app/stats_file.hpp"
#include "card/card.hpp"
#include "device/event_loop.hpp"
#include "device/log.hpp"

namespace mlx5_model {
namespace {

void serve(const Options& options) {
  set_log_name("mlx5-model");
  if (options.verbose) set_log_level(LogLevel::verbose);
  Card card(options.settings);
  EventLoop loop(card);
  LinkSocket link(card.hca().port, options);
  loop.watch(link);
  loop.listen(options.socket);
  std::optional<StatsFile> stats;
  if (!options.stats.empty()) stats.emplace(options.stats);

  std::printf("listening on %s\n", options.socket.c_str());
  std::fflush(stdout);
  try {
    loop.run();
  } catch (...) {
    if (stats) stats->write(card.counters());
    throw;
  }
  if (stats) stats->write(card.counters());
}

}  // namespace
}  // namespace mlx5_model

int main(int argc, char** argv) try {
  const auto options = mlx5_model::parse_options(argc, argv);
  if (const int* status = std::get_if<int>(&options)) return *status;
  mlx5_model::serve(std::get<mlx5_model::Options>(options));
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "mlx5-model: %s\n", error.what());
  return EXIT_FAILURE;
}
