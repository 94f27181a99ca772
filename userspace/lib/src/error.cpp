// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>

#include <system_error>

namespace hmm_p2p {

void throw_errno(const std::string& action, int code) {
  throw error(code, "cannot " + action + ": " + std::generic_category().message(code));
}

}  // namespace hmm_p2p
