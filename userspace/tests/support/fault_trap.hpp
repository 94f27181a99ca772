// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

namespace hmm_p2p::test {

enum class trap_kind { absent_pages, writes };

/// Holds whoever faults on some pages, the kernel's workers included, by userfaultfd.
class fault_trap {
 public:
  explicit fault_trap(byte_span pages, trap_kind kind = trap_kind::absent_pages);

  /// Whether a fault is being held now.
  [[nodiscard]] bool holds_a_fault() const;
  /// Lets this fault and all later ones go on as if there had been no trap.
  void release() noexcept { file_ = {}; }

 private:
  file_descriptor file_;
};

}  // namespace hmm_p2p::test
