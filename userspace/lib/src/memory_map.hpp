// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

namespace hmm_p2p {

/// The pages that overlap `bytes`, which is not empty.
[[nodiscard]] const_byte_span enclosing_pages(const_byte_span bytes) noexcept;

enum class permission { read, write };

/// The mappings of the process that made this object. Asking about them moves no page.
class memory_map {
 public:
  memory_map();

  /// Before Linux 6.11 this sees only whether the bytes are mapped.
  [[nodiscard]] bool allows(const_byte_span bytes, permission needed) const;

 private:
  file_descriptor maps_;
};

}  // namespace hmm_p2p
