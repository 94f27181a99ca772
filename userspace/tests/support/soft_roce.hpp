// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/error.hpp>

#include "system.hpp"

#include <cstdio>

namespace hmm_p2p::test {

/// An rxe device on the guest's loopback interface, for as long as this lives.
class soft_roce {
 public:
  static constexpr const char* name = "rxe_test";

  soft_roce() {
    run_program({"modprobe", "rdma_rxe"});
    run_program({"rdma", "link", "add", name, "type", "rxe", "netdev", "lo"});
  }
  soft_roce(const soft_roce&) = delete;
  soft_roce& operator=(const soft_roce&) = delete;
  ~soft_roce() {
    try {
      run_program({"rdma", "link", "delete", name});
    } catch (const error& failure) {
      std::fprintf(stderr, "%s\n", failure.what());
    }
  }
};

}  // namespace hmm_p2p::test
