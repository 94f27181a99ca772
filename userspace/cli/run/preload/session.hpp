// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "run/preload/asked_regions.hpp"
#include "run/preload/gpu_regions.hpp"

#include <functional>
#include <mutex>

namespace hmm_p2p::run {

/// Decides what becomes of each region of this process. It lives as long as the process, since
/// closing a GPU may move their pages, and it is thread-safe. A forked child gets a new one.
///
/// Only a reliable queue pair waits for a page fault; the others lose the message. Every move to or
/// from the GPU, a CPU's read among them, costs the NIC its mapping. So the regions that such a
/// queue pair needs are "held": they do not move, and are mapped in the NIC in advance.
class session {
 public:
  /// Makes the program's own call with these access flags, and sets errno on failure.
  using registrar = std::function<ibv_mr*(unsigned access)>;

  [[nodiscard]] static session& current();
  /// For _exit(). It is async-signal-safe.
  static void abandon() noexcept;

  [[nodiscard]] bool moves_odp_regions() const { return !settings_.dmabuf && !settings_.as_is; }
  [[nodiscard]] bool alters_paging() const { return moves_odp_regions() || settings_.all_odp; }

  /// Whatever fails here, the program gets the region that it would have got.
  [[nodiscard]] ibv_mr* register_region(const registration& asked, const registrar& real) noexcept;
  /// `real` makes the call, and `access` is empty if the program leaves the flags alone.
  [[nodiscard]] int reregister(ibv_mr* region, bool translation, std::optional<unsigned> access,
                               const std::function<int(unsigned)>& real) noexcept;
  /// Returns the VRAM that stands in for the region, if any, which must outlive the registration.
  buffer forget(const ibv_mr* region);
  /// Before a device is closed with regions left on it.
  void forget_all_of(const ibv_context* context);

  /// A queue pair has reached RTR.
  void connected(const ibv_qp& qp);
  /// Holds the regions that a datagram queue pair receives into, or all of a domain's.
  void hold_targets_of(const ibv_qp& qp, const ibv_recv_wr* requests);
  void hold_domain(const ibv_pd* domain);
  /// The program drives queues by itself, so nothing tells which regions can take a page fault.
  void stop_converting();

  [[nodiscard]] bool holds(const_byte_span bytes);
  /// Copies without migrating.
  void read(byte_span host, const_byte_span from);

 private:
  struct odp_region {
    registration asked;  ///< pinned, if --all-odp converted it
    bool held = false;
  };
  using odp_entry = std::pair<const ibv_mr* const, odp_region>;

  session() = default;

  [[nodiscard]] unsigned amend(unsigned access) const;
  [[nodiscard]] ibv_mr* register_stand_in(const registration& asked) noexcept;
  [[nodiscard]] ibv_mr* register_converted(const registration& asked,
                                           const registrar& real) noexcept;
  void adopt(const ibv_mr* region, const registration& asked, bool on_demand);
  void offer_to_gpu(const ibv_mr* region, const registration& asked, bool moves);
  void hold(odp_entry& entry, const char* why);
  void expect_report();
  void watch() noexcept;
  void tell_if_no_region();
  void finish() noexcept;
  void publish(const std::string& text, const std::string& json) const;

  const settings settings_ = settings::from_environment();
  asked_regions asked_;
  std::timed_mutex mutex_;
  notices user_;
  gpu_regions on_gpu_{settings_, user_};
  std::map<const ibv_mr*, odp_region> odp_regions_;
  std::set<const ibv_mr*> stand_ins_;
  std::set<const ibv_pd*> held_domains_;
  std::uint64_t pinned_seen_ = 0;
  bool odp_seen_ = false;
  bool drives_queues_ = false;
  bool connected_ = false;
  bool watching_ = false;
  bool finishes_before_gpu_ = false;
  bool finished_ = false;
};

/// No exception may reach the program.
template <typename Action>
void attempt(const Action& action) noexcept {
  try {
    action();
  } catch (const std::exception& problem) {
    warn(problem.what());
  }
}

}  // namespace hmm_p2p::run
