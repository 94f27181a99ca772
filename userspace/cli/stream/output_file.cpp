// SPDX-License-Identifier: GPL-2.0
#include "stream/output_file.hpp"

#include <hmm_p2p/error.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

namespace hmm_p2p::stream {

output_file::output_file(const std::string& path)
    : path_(path), file_(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  struct stat status{};
  if (file_.get() < 0 || ::fstat(file_.get(), &status) != 0) throw_errno("write to " + path);
  if (S_ISREG(status.st_mode) && status.st_size > 0) throw_errno("write to " + path, EEXIST);
  // A reader that goes away must not end the process before it has printed its counts.
  std::signal(SIGPIPE, SIG_IGN);
}

void output_file::append(const_byte_span host) {
  while (!host.empty()) {
    const ssize_t written = ::write(file_.get(), host.data(), host.size());
    if (written < 0) throw_errno("write to " + path_);
    host = host.subspan(static_cast<std::size_t>(written));
  }
}

void output_file::append(ring& from, const_byte_span bytes) {
  copy_.resize(bytes.size());
  from.read(copy_, bytes);
  append(copy_);
}

}  // namespace hmm_p2p::stream
