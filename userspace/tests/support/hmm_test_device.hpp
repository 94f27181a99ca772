// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

namespace hmm_p2p::test {

/// A device of the kernel's test_hmm module. Like most GPU drivers, and unlike testgpu, it passes a
/// whole range to migrate_vma_setup(), whoever holds the pages in it.
class hmm_test_device {
 public:
  hmm_test_device();

  /// Takes the holes and the pages in RAM.
  void take(byte_span pages) const;
  /// Moves its own pages to RAM.
  void evict(byte_span pages) const;

 private:
  file_descriptor file_;
};

}  // namespace hmm_p2p::test
