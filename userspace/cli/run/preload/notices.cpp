// SPDX-License-Identifier: GPL-2.0
#include "run/preload/notices.hpp"

#include <hmm_p2p/error.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>

namespace hmm_p2p::run {

void warn(const std::string& message) noexcept {
  std::fprintf(stderr, "hmm-p2p run: %s\n", message.c_str());
}

void append_to_file(const std::string& path, const_byte_span bytes) {
  const file_descriptor file(path, O_WRONLY | O_APPEND);
  if (::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
    throw_errno("write to " + path);
  }
}

void notices::tell(cause reason, const_byte_span region, const std::string& message) {
  std::array<char, 80> name{};
  std::snprintf(name.data(), name.size(), "the region of %zu bytes at %p ", region.size(),
                static_cast<const void*>(region.data()));
  tell(reason, name.data() + message);
}

}  // namespace hmm_p2p::run
