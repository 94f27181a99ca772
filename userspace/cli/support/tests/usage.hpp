// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <gtest/gtest.h>

#include <unistd.h>

#include <string>

namespace hmm_p2p {

/// The built hmm-p2p, whose path is the macro HMM_P2P, with one of its subcommands.
struct subcommand {
  /// Expects exit status 2, and a message that fits the pattern `cause`.
  void refuses(const std::string& arguments, const char* cause) const {
    const std::string command = "exec timeout 60 \"$0\" " + name + " " + arguments;
    EXPECT_EXIT(::execlp("sh", "sh", "-c", command.c_str(), HMM_P2P, nullptr),
                testing::ExitedWithCode(2), cause)
        << arguments;
  }

  std::string name;
};

}  // namespace hmm_p2p
