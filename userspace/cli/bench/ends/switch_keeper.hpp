// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/file_descriptor.hpp>

#include <sys/types.h>

#include <string>

namespace hmm_p2p::bench {

/// Holds a boolean module parameter against other benchmarks, and puts it back afterwards. A child
/// in a session of its own does that, so it happens even if this process is killed or crashes.
class switch_keeper {
 public:
  explicit switch_keeper(std::string path);
  switch_keeper(const switch_keeper&) = delete;
  switch_keeper& operator=(const switch_keeper&) = delete;
  ~switch_keeper();

  void set(bool enabled);

 private:
  std::string path_;
  file_descriptor file_;
  file_descriptor lifeline_;
  pid_t restorer_ = -1;
};

}  // namespace hmm_p2p::bench
