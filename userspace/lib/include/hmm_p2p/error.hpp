// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>

namespace hmm_p2p {

/// Every failure of the library. `code()` is an errno value: ENOTSUP means that the machine lacks
/// what the message names.
class error : public std::runtime_error {
 public:
  error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// Throws "cannot `action`: <text of `code`>".
[[noreturn]] void throw_errno(const std::string& action, int code = errno);

}  // namespace hmm_p2p
