// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "stream/ring.hpp"

#include <string>
#include <vector>

namespace hmm_p2p::stream {

/// A new file, or a pipe or device that exists. It never replaces a file that holds data.
class output_file {
 public:
  explicit output_file(const std::string& path);

  void append(const_byte_span host);
  /// The GPU copies `bytes` out, so they stay where they are.
  void append(ring& from, const_byte_span bytes);

 private:
  std::string path_;
  file_descriptor file_;
  std::vector<std::byte> copy_;
};

}  // namespace hmm_p2p::stream
