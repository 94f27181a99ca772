// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>

#include "support/dice.hpp"
#include "support/loopback.hpp"

namespace hmm_p2p::test {

/// Takes short-lived GPU buffers away from writes that are in flight. A write may then fail, but
/// one that succeeded must have landed, and none may land late.
class churn {
 public:
  churn(const adapter& on, gpu& owner, std::uint64_t seed);

  void unmap_under_traffic();
  void deregister_under_traffic();

 private:
  struct victim;

  victim start_writes();
  /// How many succeeded.
  std::size_t finish_writes();

  const adapter& adapter_;
  gpu& gpu_;
  dice dice_;
  buffer source_;
  memory_region source_region_;
  std::unique_ptr<loopback> link_;
};

}  // namespace hmm_p2p::test
