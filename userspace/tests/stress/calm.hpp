// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "support/traffic.hpp"

namespace hmm_p2p::test {

/// Traffic on pages that only the NIC could move, and that it has to fault on again and again. They
/// are on a GPU that it reaches. Between them, in its prefetch windows, lie pages that it never
/// uses and could not reach. So no page may migrate, unless it is demanded and there is no route.
class calm_traffic {
 public:
  calm_traffic(const adapter& nic, gpu& reachable, std::uint64_t seed);

  [[nodiscard]] traffic& load() { return load_; }
  /// Between rounds: makes the NIC lose its mappings. Throws if a page has migrated.
  void check_and_invalidate();
  /// Between rounds, and for good: it moves the pages.
  void verify();

 private:
  gpu& reachable_;
  std::unique_ptr<gpu> unreachable_;
  arena memory_;
  std::vector<byte_span> gaps_;
  traffic load_;
};

}  // namespace hmm_p2p::test
