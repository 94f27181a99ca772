// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/file_descriptor.hpp>

#include <fcntl.h>
#include <unistd.h>

namespace hmm_p2p {

file_descriptor::file_descriptor(const std::string& path, int flags)
    : fd_(::open(path.c_str(), flags | O_CLOEXEC)) {
  if (fd_ < 0) throw_errno("open " + path);
}

file_descriptor::~file_descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

}  // namespace hmm_p2p
