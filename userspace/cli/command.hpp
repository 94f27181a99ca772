// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <span>
#include <vector>

namespace CLI {
class App;
}

namespace hmm_p2p::cli {

/// A subcommand of hmm-p2p, registered by defining one of these at namespace scope. CMakeLists.txt
/// says which target each of its sources belongs in.
///
/// `define` adds the options and a callback. The callback reports a failure by throwing: main()
/// prints a std::exception and exits with 1, and exits silently with a CLI::RuntimeError's status.
struct command {
  using definer = void (*)(CLI::App&);

  command(const char* its_name, const char* its_summary, definer its_definer)
      : name(its_name), summary(its_summary), define(its_definer) {
    all().push_back(this);
  }
  command(const command&) = delete;
  command& operator=(const command&) = delete;

  static std::vector<const command*>& all() {
    static std::vector<const command*> commands;
    return commands;
  }

  const char* name;
  const char* summary;
  definer define;
};

/// What follows "--" on `run`'s command line. CLI11 never sees it, since it would split "[a,b]".
inline std::span<char* const> words_after_dashes;

}  // namespace hmm_p2p::cli
