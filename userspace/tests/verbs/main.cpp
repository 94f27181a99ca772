// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>

#include "support/lab.hpp"

#include <gtest/gtest.h>

#include <cstdio>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  try {
    if (!GTEST_FLAG_GET(list_tests)) hmm_p2p::test::require_lab();
  } catch (const hmm_p2p::error& failure) {
    std::fprintf(stderr, "hmm-p2p-verbs-tests: %s\n", failure.what());
    return 2;
  }
  return RUN_ALL_TESTS();
}
