// SPDX-License-Identifier: GPL-2.0
#include "stress.hpp"

#include <CLI/CLI.hpp>

#include <cstdio>

int main(int argc, char** argv) try {
  hmm_p2p::test::stress_goals goals;
  CLI::App app("Verified RDMA traffic racing migrations, forks, unmaps and deregistrations");
  const CLI::Range count(std::int64_t{1}, std::int64_t{1'000'000'000'000});
  app.option_defaults()->always_capture_default();
  app.add_option("--operations", goals.operations, "Verify at least this many RDMA operations")
      ->check(count);
  app.add_option("--migrations", goals.migrations, "Race them with at least this many migrations")
      ->check(count);
  app.add_option("--seed", goals.seed, "Fixes each thread's choices, but not their interleaving");
  app.add_flag("--rude", goals.rude,
               "Prefetch often, on GPUs that invalidate resident pages and widen CPU faults");
  CLI11_PARSE(app, argc, argv);

  return hmm_p2p::test::run_stress(goals) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "hmm-p2p-stress: %s\n", failure.what());
  return EXIT_FAILURE;
}
