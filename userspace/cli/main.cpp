// SPDX-License-Identifier: GPL-2.0
#include "command.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <iostream>

namespace {

constexpr int usage_status = 2;

int dispatch(int argc, char** argv) {
  CLI::App app{"RDMA straight into GPU memory, through on-demand paging.", "hmm-p2p"};
  app.set_version_flag("--version", "hmm-p2p " HMM_P2P_VERSION);
  app.require_subcommand(0, 1);
  for (const auto* command : hmm_p2p::cli::command::all()) {
    command->define(*app.add_subcommand(command->name, command->summary));
  }
  char** const end = argv + argc;
  const bool starts_a_program = argc > 1 && argv[1] == std::string_view("run");
  char** const dashes = starts_a_program ? std::find(argv, end, std::string_view("--")) : end;
  if (dashes != end) hmm_p2p::cli::words_after_dashes = {dashes + 1, end};
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::RuntimeError& exit) {
    return exit.get_exit_code();
  } catch (const CLI::ParseError& problem) {
    return app.exit(problem) == 0 ? EXIT_SUCCESS : usage_status;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return usage_status;
  }
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const int status = dispatch(argc, argv);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const std::exception& problem) {
    std::cerr << "hmm-p2p: " << problem.what() << '\n';
    return EXIT_FAILURE;
  }
}
