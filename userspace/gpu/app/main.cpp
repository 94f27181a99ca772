// SPDX-License-Identifier: GPL-2.0
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "app/options.hpp"
#include "card/card.hpp"
#include "device/log.hpp"
#include "device/session.hpp"
#include "firmware/firmware_files.hpp"

namespace amdgpu_model {
namespace {

void act_on(const options& chosen) {
  if (!chosen.firmware.empty()) {
    write_firmware_files(chosen.firmware);
    return;
  }
  set_log_name("amdgpu-model");
  if (chosen.verbose) set_log_level(LogLevel::verbose);
  const vram memory(chosen.vram);
  card gpu(memory);
  EventLoop loop(gpu);
  serve_session(loop, chosen.socket, chosen.stats, [&] { return gpu.named_counters(); });
}

}  // namespace
}  // namespace amdgpu_model

int main(int argc, char** argv) try {
  const auto parsed = amdgpu_model::parse_options(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  amdgpu_model::act_on(std::get<amdgpu_model::options>(parsed));
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "amdgpu-model: %s\n", error.what());
  return EXIT_FAILURE;
}
