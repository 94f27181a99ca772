// SPDX-License-Identifier: GPL-2.0
#include "app/options.hpp"

#include <CLI/CLI.hpp>

namespace amdgpu_model {

std::variant<options, int> parse_options(int argc, char** argv) {
  constexpr int usage_error = 2;
  options chosen;
  CLI::App app("A software MI210 for QEMU's vfio-user-pci device. Exits when QEMU does.",
               "amdgpu-model");
  app.set_version_flag("--version", "amdgpu-model " AMDGPU_MODEL_VERSION);
  auto* socket =
      app.add_option("--socket", chosen.socket, "Where to listen for QEMU")->type_name("PATH");
  auto* vram = app.add_option("--vram", chosen.vram, "The file that is VRAM; its size is the GPU's")
                   ->type_name("FILE");
  auto* stats = app.add_option("--stats", chosen.stats, "Write the counters there at exit, as JSON")
                    ->type_name("FILE");
  app.add_flag("--verbose", chosen.verbose, "Log retry faults, and every warning");
  app.add_option("--write-firmware", chosen.firmware,
                 "Write the files that the guest's driver asks for, and exit")
      ->type_name("DIR")
      ->excludes(socket, vram, stats);

  try {
    app.parse(argc, argv);
    if (chosen.firmware.empty() && chosen.socket.empty()) throw CLI::RequiredError("--socket");
    if (chosen.firmware.empty() && chosen.vram.empty()) throw CLI::RequiredError("--vram");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_error;
  }
  return chosen;
}

}  // namespace amdgpu_model
