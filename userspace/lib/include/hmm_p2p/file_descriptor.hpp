// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <utility>

namespace hmm_p2p {

class file_descriptor {
 public:
  file_descriptor() = default;
  explicit file_descriptor(int owned) noexcept : fd_(owned) {}
  /// open(2), with O_CLOEXEC added.
  file_descriptor(const std::string& path, int flags);
  file_descriptor(file_descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  file_descriptor& operator=(file_descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~file_descriptor();

  [[nodiscard]] int get() const noexcept { return fd_; }

 private:
  int fd_ = -1;
};

}  // namespace hmm_p2p
