// SPDX-License-Identifier: GPL-2.0
// The verbs tests count faults exactly. Most register their region while it is empty, so that the
// NIC has to fault. They choose each buffer's folio size with madvise(), so transparent huge pages
// may be set to `madvise` or `always`. A test of khugepaged or of NUMA balancing waits until the
// scan has changed a range of RAM above the GPU's pages, and all others turn NUMA balancing off.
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
