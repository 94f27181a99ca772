// SPDX-License-Identifier: GPL-2.0
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "app/link_socket.hpp"
#include "card/card.hpp"
#include "device/log.hpp"
#include "device/session.hpp"

namespace mlx5_model {
namespace {

NamedCounters name_counters(const Card& card) {
  NamedCounters named;
  for (unsigned i = 0; i < kCounterNames.size(); ++i) {
    named.emplace_back(kCounterNames[i], card.counters()[static_cast<Counter>(i)]);
  }
  return named;
}

void serve(const Options& options) {
  set_log_name("mlx5-model");
  if (options.verbose) set_log_level(LogLevel::verbose);
  Card card(options.settings);
  if (card.is_ethernet()) {
    for (const std::string& note : card.capture().notes()) {
      std::fprintf(stderr, "mlx5-model: %s: %s\n", options.settings.capture.c_str(), note.c_str());
    }
  }
  EventLoop loop(card);
  LinkSocket link(card.hca().port, options);
  loop.watch(link);
  serve_session(loop, options.socket, options.stats, [&] { return name_counters(card); });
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
