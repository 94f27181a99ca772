// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>
#include <hmm_p2p/odp_state.hpp>
#include <hmm_p2p/protection_domain.hpp>

namespace hmm_p2p {

/// What a peer needs in order to address registered memory.
struct remote_address {
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;

  [[nodiscard]] remote_address operator+(std::uint64_t offset) const noexcept {
    return {address + offset, rkey};
  }
};

enum class prefetch_advice {
  read = IBV_ADVISE_MR_ADVICE_PREFETCH,
  write = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
  no_fault = IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT,
};

enum class prefetch_mode { synchronous, background };

/// Relaxed ordering lets the bytes of a message land in any order before its completion. Without
/// it, some platforms reach less than half of their peer-to-peer bandwidth.
inline constexpr unsigned payload_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                           IBV_ACCESS_REMOTE_READ | IBV_ACCESS_RELAXED_ORDERING;

/// Every kind of region is addressed by the process's own virtual addresses.
class memory_region {
 public:
  [[nodiscard]] static memory_region pinned(const protection_domain& pd, byte_span bytes,
                                            unsigned access = payload_access);
  [[nodiscard]] static memory_region on_demand(const protection_domain& pd, byte_span bytes,
                                               unsigned access = payload_access);
  /// On demand, over the whole address space.
  [[nodiscard]] static memory_region implicit(const protection_domain& pd,
                                              unsigned access = payload_access);
  [[nodiscard]] static memory_region dmabuf(const protection_domain& pd, const buffer& exported,
                                            unsigned access = payload_access);

  [[nodiscard]] ibv_mr* get() const noexcept { return mr_.get(); }
  [[nodiscard]] bool is_on_demand() const noexcept { return (access_ & IBV_ACCESS_ON_DEMAND) != 0; }
  [[nodiscard]] std::optional<odp_state> state() const { return odp_state_of(*mr_); }

  /// `part` as the local or the remote side of a work request. Throws if it is outside the region.
  [[nodiscard]] ibv_sge local(const_byte_span part) const;
  [[nodiscard]] remote_address remote(const_byte_span part) const;

  void prefetch(const_byte_span part, prefetch_advice advice = prefetch_advice::write,
                prefetch_mode mode = prefetch_mode::synchronous) const;

  /// Moves a pinned or explicit on-demand region to other memory. Its keys may change.
  void reregister(byte_span bytes);
  /// Changes the access flags, of which IBV_ACCESS_ON_DEMAND is one. Its keys may change.
  /// An explicit on-demand region cannot gain or lose `access_odp_p2p` in this way.
  void reregister(unsigned access);

 private:
  memory_region(ibv_mr* mr, std::uint64_t start, std::uint64_t length, unsigned access) noexcept
      : mr_(mr), start_(start), length_(length), access_(access) {}

  void check_contains(const_byte_span part) const;

  handle<ibv_mr, ibv_dereg_mr> mr_;
  std::uint64_t start_;
  std::uint64_t length_;
  unsigned access_;
};

}  // namespace hmm_p2p
