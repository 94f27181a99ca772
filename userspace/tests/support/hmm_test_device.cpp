// SPDX-License-Identifier: GPL-2.0
#include "hmm_test_device.hpp"

#include <hmm_p2p/error.hpp>

#include "system.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

namespace hmm_p2p::test {
namespace {

constexpr const char* dmirror_path = "/dev/hmm_dmirror0";

// The kernel does not install lib/test_hmm_uapi.h.
struct dmirror_command {
  std::uint64_t address;
  std::uint64_t copy_to = 0;
  std::uint64_t pages;
  std::uint64_t copied_pages = 0;
  std::uint64_t faults = 0;
};

constexpr unsigned long dmirror_to_device = _IOWR('H', 2, dmirror_command);
constexpr unsigned long dmirror_to_system = _IOWR('H', 3, dmirror_command);

}  // namespace

hmm_test_device::hmm_test_device() {
  if (!exists(dmirror_path)) run_program({"modprobe", "test_hmm"});
  file_ = file_descriptor(dmirror_path, O_RDWR);
}

void hmm_test_device::take(byte_span pages) const {
  const buffer copy = allocate_system(pages.size());
  dmirror_command command{.address = address_of(pages),
                          .copy_to = address_of(copy.bytes()),
                          .pages = pages.size() / page_size()};
  // After the migration the driver copies the range out, and stops at a page that is not its own.
  if (::ioctl(file_.get(), dmirror_to_device, &command) != 0 && errno != ENOENT) {
    throw_errno("migrate to test_hmm");
  }
}

void hmm_test_device::evict(byte_span pages) const {
  dmirror_command command{.address = address_of(pages), .pages = pages.size() / page_size()};
  if (::ioctl(file_.get(), dmirror_to_system, &command) != 0) throw_errno("evict from test_hmm");
}

}  // namespace hmm_p2p::test
