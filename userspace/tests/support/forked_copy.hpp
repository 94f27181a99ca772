// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "mirrored_buffer.hpp"
#include "system.hpp"

#include <sys/eventfd.h>

namespace hmm_p2p::test {

/// A fork that shares `memory` until it is asked what it sees there.
class forked_copy {
 public:
  explicit forked_copy(mirrored_buffer& memory)
      : child_([&] {
          eventfd_t ignored = 0;
          ::eventfd_read(ask_.get(), &ignored);
          memory.verify_with_cpu(memory.bytes());
          return true;
        }) {}

  /// Ends the child. Its look at the pages takes them off the GPU.
  [[nodiscard]] bool is_unchanged() {
    return ::eventfd_write(ask_.get(), 1) == 0 && child_.succeeded();
  }

 private:
  file_descriptor ask_{::eventfd(0, EFD_CLOEXEC)};
  child_process child_;
};

}  // namespace hmm_p2p::test
