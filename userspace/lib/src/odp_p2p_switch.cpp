// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/file_descriptor.hpp>
#include <hmm_p2p/odp_p2p_switch.hpp>

#include <fcntl.h>
#include <unistd.h>

namespace hmm_p2p {
namespace {

/// Returns an errno value, and is async-signal-safe.
int write_switch(bool enabled) noexcept {
  const file_descriptor file(::open(odp_p2p_path, O_WRONLY | O_CLOEXEC));
  return file.get() >= 0 && ::write(file.get(), enabled ? "Y" : "N", 1) == 1 ? 0 : errno;
}

}  // namespace

std::optional<bool> odp_p2p_enabled() {
  if (::access(odp_p2p_path, F_OK) != 0) return std::nullopt;
  const file_descriptor file(odp_p2p_path, O_RDONLY);
  char value = 0;
  if (::read(file.get(), &value, 1) != 1) throw_errno(std::string("read ") + odp_p2p_path);
  return value == 'Y' || value == '1';
}

void set_odp_p2p(bool enabled) {
  const int code = write_switch(enabled);
  if (code == ENOENT) {
    throw error(ENOTSUP, std::string(odp_p2p_path) +
                             " is missing: the kernel lacks the series, or mlx5_ib is not loaded");
  }
  if (code != 0) throw_errno(std::string("write ") + odp_p2p_path, code);
}

odp_p2p_guard::odp_p2p_guard(bool enabled) {
  if (odp_p2p_enabled().value_or(false) == enabled) return;
  set_odp_p2p(enabled);
  to_restore_ = !enabled;
}

void odp_p2p_guard::restore() const noexcept {
  const int interrupted_errno = errno;
  if (to_restore_) write_switch(*to_restore_);
  errno = interrupted_errno;
}

}  // namespace hmm_p2p
