// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "run/settings.hpp"

#include <hmm_p2p/file_descriptor.hpp>

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <vector>

namespace hmm_p2p::bench {

/// A nameless file in memory, which a child can open by `path()`.
class scratch_file {
 public:
  scratch_file();

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string contents() const;

 private:
  file_descriptor fd_;
};

/// A child that outlives neither this object nor this process.
class process {
 public:
  process(std::vector<std::string> words, const run::environment& added);
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process();

  /// True once it has ended.
  [[nodiscard]] bool wait(std::chrono::milliseconds timeout);
  /// Empty if it has ended with status 0. Otherwise how it stands, with the end of its output.
  [[nodiscard]] std::optional<std::string> problem() const;
  [[nodiscard]] bool was_killed() const;
  [[nodiscard]] std::string output() const { return output_.contents(); }

 private:
  scratch_file output_;
  scratch_file errors_;
  pid_t pid_ = -1;
  file_descriptor lifeline_;  // at its end once the child has gone
  std::optional<int> status_;
};

}  // namespace hmm_p2p::bench
