// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>

#include "base/bits.hpp"
#include "device/unique_fd.hpp"

namespace amdgpu_model {

/// The GPU's memory: a file that QEMU maps as BAR 0, and that a peer's model can map too.
class vram {
 public:
  explicit vram(const std::string& path);
  vram(const vram&) = delete;
  vram& operator=(const vram&) = delete;
  ~vram();

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] Bytes bytes() const { return bytes_; }

  void lose_contents() const;

 private:
  UniqueFd file_;
  Bytes bytes_;
};

}  // namespace amdgpu_model
