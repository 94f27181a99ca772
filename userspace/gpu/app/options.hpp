// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <variant>

namespace amdgpu_model {

/// Either `firmware` is set, or `socket` and `vram` are.
struct options {
  std::string firmware;
  std::string socket;
  std::string vram;
  std::string stats;
  bool verbose = false;
};

/// The exit status instead, after --help or a usage error.
[[nodiscard]] std::variant<options, int> parse_options(int argc, char** argv);

}  // namespace amdgpu_model
