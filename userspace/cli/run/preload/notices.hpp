// SPDX-License-Identifier: GPL-2.0
// What the preloaded library tells the user. It speaks as soon as it knows, since a program may be
// killed before it exits, and gives each cause once in a process, since regions may be many.
#pragma once

#include <hmm_p2p/buffer.hpp>

#include <set>
#include <string>

namespace hmm_p2p::run {

void warn(const std::string& message) noexcept;
/// In one write, so that processes can share the file.
void append_to_file(const std::string& path, const_byte_span bytes);

enum class cause {
  backed,
  beyond_vram,
  ram_in_use,
  drops_messages,
  failure,
  implicit,
  no_dmabuf,
  no_region,
  not_opted_in,
  not_taken,
  stand_in,
  stays_pinned,
  under_a_page,
  unmapped,
  untouched,
};

class notices {
 public:
  void tell(cause reason, const std::string& message) {
    if (told_.insert(reason).second) warn(message);
  }
  /// The message goes on from "the region of N bytes at ADDRESS".
  void tell(cause reason, const_byte_span region, const std::string& message);

 private:
  std::set<cause> told_;
};

}  // namespace hmm_p2p::run
