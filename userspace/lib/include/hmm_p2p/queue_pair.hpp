// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/address_handle.hpp>
#include <hmm_p2p/completion_queue.hpp>
#include <hmm_p2p/memory_region.hpp>
#include <hmm_p2p/shared_receive_queue.hpp>

namespace hmm_p2p {

struct queue_pair_options {
  std::uint32_t send_depth = 128;
  std::uint32_t receive_depth = 128;
  std::uint32_t max_send_segments = 1;
  std::uint32_t max_receive_segments = 2;
  const shared_receive_queue* srq = nullptr;
};

struct send_options {
  std::uint64_t id = 0;
  bool signaled = true;
  /// In host order; for sends and writes. The receiver finds it in `ibv_wc::imm_data`, big-endian.
  std::optional<std::uint32_t> immediate{};
};

/// What all transports share. No queue pair here sends inline or scatters to the CQE: both copy
/// the payload with the CPU, which takes its page off the GPU.
class queue_pair {
 public:
  [[nodiscard]] ibv_qp* get() const noexcept { return qp_.get(); }
  [[nodiscard]] const endpoint& local_endpoint() const noexcept { return local_; }

  void post_receive(std::span<const ibv_sge> segments, std::uint64_t id = 0);
  void post_receive(const ibv_sge& into, std::uint64_t id = 0) { post_receive({&into, 1}, id); }

 protected:
  queue_pair(ibv_qp_type type, const protection_domain& pd, const completion_queue& sends,
             const completion_queue& receives, const queue_pair_options& options);

  void modify(ibv_qp_attr attributes, int mask);
  void post(ibv_send_wr request, std::span<const ibv_sge> local, const send_options& options);
  void post(ibv_send_wr request, const ibv_sge& local, const send_options& options) {
    post(request, {&local, local.length == 0 ? 0U : 1U}, options);
  }

 private:
  handle<ibv_qp, ibv_destroy_qp> qp_;
  endpoint local_;
};

/// A reliable connection. Receives may be posted before connect().
class rc_queue_pair : public queue_pair {
 public:
  rc_queue_pair(const protection_domain& pd, const completion_queue& sends,
                const completion_queue& receives, const queue_pair_options& options = {});

  void connect(const endpoint& peer);

  void post_send(const ibv_sge& from, const send_options& options = {});
  void post_send(std::span<const ibv_sge> from, const send_options& options = {});
  void post_write(const ibv_sge& from, remote_address to, const send_options& options = {});
  void post_read(const ibv_sge& into, remote_address from, const send_options& options = {});
  /// Atomics need IBV_ACCESS_REMOTE_ATOMIC on the target's region.
  void post_fetch_add(const ibv_sge& old_value, remote_address target, std::uint64_t addend,
                      const send_options& options = {});
  void post_compare_swap(const ibv_sge& old_value, remote_address target, std::uint64_t expected,
                         std::uint64_t desired, const send_options& options = {});

 private:
  std::uint8_t port_;
  std::optional<std::uint8_t> gid_index_;
};

/// Unreliable datagrams of up to one MTU; ready when constructed.
class ud_queue_pair : public queue_pair {
 public:
  /// Each receive starts with room for a global routing header.
  static constexpr std::size_t header_size = sizeof(ibv_grh);

  ud_queue_pair(const protection_domain& pd, const completion_queue& sends,
                const completion_queue& receives, const queue_pair_options& options = {});

  void post_send(std::span<const ibv_sge> from, const address_handle& to,
                 const send_options& options = {});
  void post_send(const ibv_sge& from, const address_handle& to, const send_options& options = {}) {
    post_send({&from, from.length == 0 ? 0U : 1U}, to, options);
  }
};

/// Connects two queue pairs of one process.
void connect(rc_queue_pair& one, rc_queue_pair& other);

}  // namespace hmm_p2p
