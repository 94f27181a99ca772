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

  /// Each returns whether a write failed, which shows that it was in flight, and throws if that has
  /// not happened for too long.
  [[nodiscard]] bool unmap_under_traffic();
  [[nodiscard]] bool deregister_under_traffic();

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
  std::size_t misses_in_a_row_ = 0;
};

}  // namespace hmm_p2p::test
