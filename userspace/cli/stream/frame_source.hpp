// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

#include <memory>
#include <optional>
#include <string>

namespace hmm_p2p::stream {

struct frame {
  const_byte_span bytes;
  std::uint64_t checksum = 0;
};

/// Makes the sender's frames, in RAM.
class frame_source {
 public:
  /// Endless. Each frame differs throughout from any that its slot held before, and costs no time.
  [[nodiscard]] static std::unique_ptr<frame_source> pattern(std::size_t frame_size);
  /// The file's bytes, cut into frames.
  [[nodiscard]] static std::unique_ptr<frame_source> file(const std::string& path,
                                                          std::size_t frame_size);

  virtual ~frame_source() = default;

  /// Holds every frame.
  [[nodiscard]] virtual byte_span memory() const = 0;
  /// Valid until the next call. Empty at the end.
  [[nodiscard]] virtual std::optional<frame> next() = 0;
};

}  // namespace hmm_p2p::stream
