// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/error.hpp>

#include <gtest/gtest.h>

namespace hmm_p2p::test {

/// Whether `action` throws an error with `code` whose message contains `words`.
testing::AssertionResult fails_with(const auto& action, int code, std::string_view words) {
  try {
    action();
  } catch (const error& failure) {
    const bool has_words = std::string_view(failure.what()).find(words) != std::string_view::npos;
    return testing::AssertionResult(failure.code() == code && has_words)
           << "error " << failure.code() << ": " << failure.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace hmm_p2p::test
