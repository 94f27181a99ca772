// SPDX-License-Identifier: GPL-2.0
#include "command.hpp"
#include "run/program.hpp"
#include "run/settings.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/file_descriptor.hpp>
#include <hmm_p2p/gpu.hpp>

#include <CLI/CLI.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <iostream>

namespace hmm_p2p::run {
namespace {

// As a shell has them.
constexpr int not_executable_status = 126;
constexpr int not_found_status = 127;

struct options {
  std::string memory = "odp";
  std::string touch = "once";
  std::string gpu;
  std::string report;
  std::string saved_regions;
  bool odp_p2p = false;
  bool all_odp = false;
};

std::string create_output(const std::string& path) {
  const file_descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file.get() < 0) throw_errno("write to " + path);
  return std::filesystem::absolute(path);
}

void refuse_idle_options(const CLI::App& app, const options& given) {
  const auto refuse = [&](const char* option, const char* memory) {
    if (given.memory == memory && app.count(option) != 0) {
      throw CLI::ValidationError(option, "has no effect with --memory " + given.memory);
    }
  };
  refuse("--gpu-touch", "as-is");
  refuse("--gpu", "as-is");
  refuse("--save-regions", "as-is");
  refuse("--odp-p2p", "dmabuf");
  refuse("--all-odp", "dmabuf");
}

touch_rate touch_option(const std::string& text) try {
  return touch_rate::parse(text);
} catch (const std::invalid_argument& problem) {
  throw CLI::ValidationError("--gpu-touch", problem.what());
}

[[noreturn]] void execute(const options& given, std::span<char* const> program) {
  if (program.empty()) throw CLI::RequiredError("-- PROGRAM");
  settings chosen{.dmabuf = given.memory == "dmabuf", .touch = touch_option(given.touch)};
  chosen.as_is = given.memory == "as-is";
  chosen.odp_p2p = given.odp_p2p || chosen.as_is;
  chosen.all_odp = given.all_odp;
  if (chosen.dmabuf && polls_its_buffer(program)) {
    throw CLI::ValidationError(
        "--memory dmabuf",
        "ib_write_lat cannot finish, because it waits for data in its own buffer and the NIC "
        "writes "
        "to VRAM in its place. Add --write_with_imm, or use ib_read_lat or ib_send_lat");
  }
  if (!chosen.as_is) {
    const auto device = open_gpu(given.gpu);
    device->require(chosen.dmabuf ? gpu_capability::dmabuf_export : gpu_capability::system_memory);
    chosen.gpu = device->info().name;
  }
  if (!given.report.empty()) chosen.report_path = create_output(given.report);
  if (!given.saved_regions.empty()) chosen.save_path = create_output(given.saved_regions);
  for (const auto& [name, value] : chosen.to_environment()) {
    ::setenv(name.c_str(), value.c_str(), 1);
  }
  if (const auto reason = why_out_of_reach(program.front())) {
    std::cerr << "hmm-p2p run: " << program.front() << ' ' << *reason
              << ", so run cannot reach its regions, and RAM may be measured\n";
  }

  std::vector<char*> argv(program.begin(), program.end());
  argv.push_back(nullptr);
  ::execvp(argv.front(), argv.data());
  const int cause = errno;
  std::cerr << "hmm-p2p: cannot run " << argv.front() << ": " << std::strerror(cause) << '\n';
  throw CLI::RuntimeError(cause == ENOENT ? not_found_status : not_executable_status);
}

void define(CLI::App& app) {
  const auto given = std::make_shared<options>();
  app.add_option("--memory", given->memory,
                 "odp: move each explicit ODP region to the GPU. dmabuf: register pinned VRAM in "
                 "place of each buffer, for programs that ignore their payload. as-is: move "
                 "nothing, and ask for the direct path for each ODP region")
      ->check(CLI::IsMember({"odp", "dmabuf", "as-is"}))
      ->capture_default_str();
  app.add_flag("--odp-p2p", given->odp_p2p,
               "Ask for the direct path, as as-is does, whatever the odp_p2p switch says");
  app.add_flag("--all-odp", given->all_odp,
               "Register on demand what the program would pin, so that it can stay on the GPU");
  app.add_option("--gpu-touch", given->touch, "once, infinite, or GPU passes a second")
      ->type_name("RATE")
      ->capture_default_str();
  app.add_option("--gpu", given->gpu, "Name or PCI address (default: the first GPU)");
  app.add_option("--report", given->report,
                 "Append the counts to FILE as a line of JSON, and print none")
      ->type_name("FILE");
  app.add_option("--save-regions", given->saved_regions,
                 "At its end, have the GPU read each region's whole pages, and append them to FILE")
      ->type_name("FILE");
  app.footer("The program and its arguments come last: hmm-p2p run [OPTIONS] -- PROGRAM...");
  app.callback([&app, given] {
    refuse_idle_options(app, *given);
    execute(*given, cli::words_after_dashes);
  });
}

const cli::command registered{"run", "Run an unmodified verbs program on GPU memory", define};

}  // namespace
}  // namespace hmm_p2p::run
