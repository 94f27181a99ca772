// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <variant>

#include "settings.hpp"

namespace mlx5_model {

struct Options {
  Settings settings;
  std::string socket;
  std::string stats;
  std::string link_listen;
  std::string link_connect;
  bool verbose = false;
};

// The exit status instead, after --help or a usage error.
[[nodiscard]] std::variant<Options, int> parse_options(int argc, char** argv);

}  // namespace mlx5_model
