// SPDX-License-Identifier: GPL-2.0
// The command line of a model's fuzzer, each of whose rounds depends on its seed alone.
#pragma once

#include <sanitizer/asan_interface.h>

#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <optional>

#include "device/log.hpp"
#include "device/stats_file.hpp"

namespace pci_model::test {

inline const char* fuzzer_name = "";
inline u64 current_seed = 0;

inline void name_the_seed() {
  std::fprintf(stderr, "to repeat: %s 1 %" PRIu64 "\n", fuzzer_name, current_seed);
}

inline void check(bool condition, const char* broken_promise) {
  if (condition) return;
  std::fprintf(stderr, "%s\n", broken_promise);
  name_the_seed();
  std::exit(EXIT_FAILURE);
}

inline std::optional<u64> parse_number(std::string_view text) {
  u64 number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// A round returns counts that show how far it got.
inline int run_fuzzer(const char* name, int argc, char** argv,
                      const std::function<NamedCounters(u64 seed)>& play_round) {
  constexpr u64 kRoundsPerReport = 100;
  const auto rounds = argc == 2 || argc == 3 ? parse_number(argv[1]) : std::nullopt;
  const auto first_seed = parse_number(argc == 3 ? argv[2] : "1");
  if (!rounds || !first_seed) {
    std::fprintf(stderr, "usage: %s ROUNDS [FIRST-SEED]\n", name);
    return 2;
  }
  fuzzer_name = name;
  set_log_level(LogLevel::silent);
  __sanitizer_set_death_callback(name_the_seed);
  std::map<std::string, u64> totals;
  for (u64 done = 1; done <= *rounds; ++done) {
    current_seed = *first_seed + done - 1;
    for (const auto& [what, count] : play_round(current_seed)) totals[std::string(what)] += count;
    if (done % kRoundsPerReport != 0 && done != *rounds) continue;
    std::printf("%" PRIu64 " rounds", done);
    for (const auto& [what, count] : totals) std::printf(", %" PRIu64 " %s", count, what.c_str());
    std::printf("\n");
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace pci_model::test
