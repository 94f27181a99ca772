// SPDX-License-Identifier: GPL-2.0
#include "stream/frame_source.hpp"

#include "stream/protocol.hpp"
#include "support/interrupt.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/pattern.hpp>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <vector>

namespace hmm_p2p::stream {
namespace {

/// Frames are a window that slides over one pattern, since a CPU could not fill and sum 16 MB in
/// 8.5 ms.
class pattern_source final : public frame_source {
 public:
  explicit pattern_source(std::size_t frame_size)
      : frame_size_(frame_size), memory_(allocate_system(frame_size + positions * step)) {
    fill_pattern(memory_.bytes(), 0);
    sum_windows();
  }

  [[nodiscard]] byte_span memory() const override { return memory_.bytes(); }

  std::optional<frame> next() override {
    const std::size_t position = made_++ % positions;
    return frame{memory().subspan(position * step, frame_size_), checksums_[position]};
  }

 private:
  static constexpr std::size_t positions = 1009;
  static constexpr std::size_t step = 64;
  static_assert(positions > most_slots);

  // Moving the window by a byte lowers the weight of each term by one, and adds a last term.
  void sum_windows() {
    const auto term = [this](std::size_t i) -> std::uint64_t {
      return std::to_integer<unsigned>(memory_.data()[i]) + 1;
    };
    std::uint64_t weighted = checksum(memory().first(frame_size_));
    std::uint64_t plain = 0;
    for (std::size_t i = 0; i < frame_size_; ++i) plain += term(i);

    for (std::size_t start = 0; start < positions * step; ++start) {
      if (start % step == 0) checksums_.push_back(weighted);
      weighted += frame_size_ * term(start + frame_size_) - plain;
      plain += term(start + frame_size_) - term(start);
    }
  }

  std::size_t frame_size_;
  buffer memory_;
  std::vector<std::uint64_t> checksums_;
  std::uint64_t made_ = 0;
};

class file_source final : public frame_source {
 public:
  file_source(const std::string& path, std::size_t frame_size)
      : path_(path), file_(path, O_RDONLY), memory_(allocate_system(frame_size)) {}

  [[nodiscard]] byte_span memory() const override { return memory_.bytes(); }

  std::optional<frame> next() override {
    std::size_t filled = 0;
    while (filled < memory_.size() && wait_for(file_.get(), POLLIN, forever)) {
      const ssize_t length = ::read(file_.get(), memory_.data() + filled, memory_.size() - filled);
      if (length < 0) throw_errno("read " + path_);
      if (length == 0) break;
      filled += static_cast<std::size_t>(length);
    }
    if (filled == 0) return std::nullopt;
    return frame{memory().first(filled), checksum(memory().first(filled))};
  }

 private:
  std::string path_;
  file_descriptor file_;
  buffer memory_;
};

}  // namespace

std::unique_ptr<frame_source> frame_source::pattern(std::size_t frame_size) {
  return std::make_unique<pattern_source>(frame_size);
}

std::unique_ptr<frame_source> frame_source::file(const std::string& path, std::size_t frame_size) {
  return std::make_unique<file_source>(path, frame_size);
}

}  // namespace hmm_p2p::stream
