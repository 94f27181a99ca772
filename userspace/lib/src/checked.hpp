// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/error.hpp>

namespace hmm_p2p {

/// For a verb that returns null and sets errno.
template <typename T>
T* checked(T* created, const char* action) {
  if (created == nullptr) {
    const int code = errno;
    throw_errno(action, code);
  }
  return created;
}

/// For a verb that returns an errno value, or a negative number with errno set.
inline void check_status(int status, const char* action) {
  if (status != 0) {
    const int code = status > 0 ? status : errno;
    throw_errno(action, code);
  }
}

}  // namespace hmm_p2p
