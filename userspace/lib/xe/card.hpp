// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/gpu.hpp>

#include "../src/system_files.hpp"
#include "render_nodes.hpp"

#include <drm/xe_drm.h>
#include <unistd.h>

#include <tuple>

namespace hmm_p2p::xe {

/// An open render node. Closing it destroys all that was made through it.
class card {
 public:
  explicit card(render_node where);

  [[nodiscard]] const std::string& name() const noexcept { return node_.name; }
  /// Throws ENOTSUP for a GPU that this back end cannot drive.
  [[nodiscard]] gpu_info describe() const;
  /// The first tile's.
  [[nodiscard]] drm_xe_mem_region vram() const;
  [[nodiscard]] drm_xe_engine_class_instance first_copy_engine() const;
  [[nodiscard]] unsigned address_bits() const;

  void require_own_process() const { require_opener(owner_, name()); }

  /// `action` ends with a word that the GPU's name can follow.
  template <typename Argument>
  Argument call(unsigned long command, Argument argument, const char* action) const {
    require_own_process();
    if (const int code = try_ioctl(file_, command, &argument); code != 0) {
      throw_errno(action + (" " + name()), code);
    }
    return argument;
  }

  /// For teardown.
  template <typename Argument>
  void call_quietly(unsigned long command, Argument argument) const noexcept {
    if (!is_inherited()) std::ignore = try_ioctl(file_, command, &argument);
  }

  /// Waits until `fence` holds `value`. With a queue, also ends when the driver gives that up.
  void wait(const std::uint64_t& fence, std::uint64_t value, std::uint32_t queue = 0) const;

 private:
  /// The driver would let a forked child act on its parent's address space.
  [[nodiscard]] bool is_inherited() const noexcept { return ::getpid() != owner_; }
  /// The answer's header and its list, aligned for both.
  [[nodiscard]] std::vector<std::uint64_t> query(std::uint32_t topic) const;
  [[nodiscard]] std::uint64_t setting(unsigned index) const;

  render_node node_;
  file_descriptor file_;
  pid_t owner_ = ::getpid();
};

}  // namespace hmm_p2p::xe
