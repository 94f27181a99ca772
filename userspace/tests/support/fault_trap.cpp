// SPDX-License-Identifier: GPL-2.0
#include "fault_trap.hpp"

#include <hmm_p2p/error.hpp>

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace hmm_p2p::test {

fault_trap::fault_trap(byte_span pages, trap_kind kind)
    : file_(static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK))) {
  if (file_.get() < 0) throw_errno("create a userfaultfd");
  uffdio_api api{.api = UFFD_API, .features = 0, .ioctls = 0};
  uffdio_register range{
      .range = {address_of(pages), pages.size()},
      .mode = kind == trap_kind::writes ? UFFDIO_REGISTER_MODE_WP : UFFDIO_REGISTER_MODE_MISSING,
      .ioctls = 0};
  if (::ioctl(file_.get(), UFFDIO_API, &api) != 0 ||
      ::ioctl(file_.get(), UFFDIO_REGISTER, &range) != 0) {
    throw_errno("register pages with a userfaultfd");
  }
  uffdio_writeprotect protection{.range = range.range, .mode = UFFDIO_WRITEPROTECT_MODE_WP};
  if (kind == trap_kind::writes && ::ioctl(file_.get(), UFFDIO_WRITEPROTECT, &protection) != 0) {
    throw_errno("write-protect pages with a userfaultfd");
  }
}

// The fault's message is never read, so the file is readable for just as long as the fault waits.
bool fault_trap::holds_a_fault() const {
  pollfd waiting{file_.get(), POLLIN, 0};
  return ::poll(&waiting, 1, 0) == 1 && waiting.revents == POLLIN;
}

}  // namespace hmm_p2p::test
