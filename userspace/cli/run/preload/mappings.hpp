// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

#include <string>
#include <vector>

namespace hmm_p2p::run {

struct mapping {
  /// Private memory with no file behind it, which is the only kind that a GPU takes.
  [[nodiscard]] bool is_anonymous() const;
  [[nodiscard]] bool is_of_a_device() const;

  byte_span bytes;
  bool writable = false;
  bool shared = false;
  std::string name;  ///< a path, something like "[heap]", or nothing
};

/// This process's readable mappings, as they were at construction.
class mappings {
 public:
  mappings();

  /// Those that overlap `range`, in order, and cut to it.
  [[nodiscard]] std::vector<mapping> within(byte_span range) const;

 private:
  std::vector<mapping> all_;
};

}  // namespace hmm_p2p::run
