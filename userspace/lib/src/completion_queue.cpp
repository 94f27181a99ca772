// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/completion_queue.hpp>

#include "checked.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

namespace hmm_p2p {
namespace {

void await_event(ibv_comp_channel* channel, std::chrono::milliseconds timeout) {
  pollfd events{.fd = channel->fd, .events = POLLIN, .revents = 0};
  const int ready =
      ::poll(&events, 1, static_cast<int>(std::min<std::int64_t>(timeout.count(), INT_MAX)));
  if (ready < 0 && errno != EINTR) throw_errno("wait for a completion");
  if (ready <= 0) return;

  ibv_cq* signaled = nullptr;
  void* context = nullptr;
  check_status(ibv_get_cq_event(channel, &signaled, &context), "read a completion event");
  ibv_ack_cq_events(signaled, 1);
}

}  // namespace

completion_queue::completion_queue(const device& nic, int entries)
    : channel_(checked(ibv_create_comp_channel(nic.get()), "create a completion channel")),
      cq_(checked(ibv_create_cq(nic.get(), entries, nullptr, channel_.get(), 0),
                  "create a completion queue")) {}

std::span<ibv_wc> completion_queue::poll(std::span<ibv_wc> room) {
  const int count = ibv_poll_cq(get(), static_cast<int>(room.size()), room.data());
  if (count < 0) throw_errno("poll a completion queue", EIO);
  return room.first(static_cast<std::size_t>(count));
}

std::span<ibv_wc> completion_queue::wait(std::span<ibv_wc> room,
                                         std::chrono::milliseconds timeout) {
  using std::chrono::steady_clock;
  if (const auto done = poll(room); !done.empty()) return done;

  const auto start = steady_clock::now();
  for (;;) {
    check_status(ibv_req_notify_cq(get(), 0), "arm a completion queue");
    const auto done = poll(room);
    const auto left =
        timeout - std::chrono::floor<std::chrono::milliseconds>(steady_clock::now() - start);
    if (!done.empty() || left.count() <= 0) return done;
    await_event(channel_.get(), left);
    if (const auto woken_for = poll(room); !woken_for.empty()) return woken_for;
  }
}

ibv_wc completion_queue::next(std::chrono::milliseconds timeout) {
  ibv_wc completion{};
  if (wait({&completion, 1}, timeout).empty()) {
    throw error(ETIMEDOUT, "no completion within " + std::to_string(timeout.count()) + " ms");
  }
  check(completion);
  return completion;
}

void check(const ibv_wc& completion) {
  if (completion.status == IBV_WC_SUCCESS) return;
  std::array<char, 16> vendor_error{};
  std::snprintf(vendor_error.data(), vendor_error.size(), "%#x", completion.vendor_err);
  throw error(EIO, "work request " + std::to_string(completion.wr_id) +
                       " failed: " + ibv_wc_status_str(completion.status) + " (status " +
                       std::to_string(completion.status) + ", vendor error " + vendor_error.data() +
                       ")");
}

}  // namespace hmm_p2p
