// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

#include <infiniband/verbs.h>

#include <optional>
#include <string>

namespace hmm_p2p::run {

/// What a program asked for, through any of the calls that register ordinary memory.
struct registration {
  [[nodiscard]] bool is_on_demand() const { return (access & IBV_ACCESS_ON_DEMAND) != 0; }
  [[nodiscard]] bool is_implicit() const { return bytes.data() == nullptr; }

  /// For a pinned one: why it would work less well on demand, if so. The kernel would accept it,
  /// and the NIC's first access would fail.
  [[nodiscard]] std::optional<std::string> why_it_needs_pinning() const;

  ibv_pd* domain;
  byte_span bytes;
  std::uint64_t iova;
  unsigned access;
};

/// Has the NIC map an explicit ODP region's pages now: all of them, or those that have memory.
void map_in_nic(const ibv_mr& region, const registration& asked, bool all);

}  // namespace hmm_p2p::run
