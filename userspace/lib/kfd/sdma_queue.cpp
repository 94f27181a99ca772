// SPDX-License-Identifier: GPL-2.0
#include "sdma_queue.hpp"

#include "sdma_packets.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <tuple>

namespace hmm_p2p::kfd {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t ring_size = std::size_t{64} << 10;
constexpr std::size_t doorbells_size = std::size_t{8} << 10;
constexpr std::uint32_t normal_priority = 7;

constexpr auto spinning_time = 200us;
constexpr auto longest_nap = 5ms;
constexpr auto patience = 60s;

template <typename Word>
std::span<Word> words_of(const allocation& memory) {
  return {reinterpret_cast<Word*>(memory.bytes().data()), memory.bytes().size() / sizeof(Word)};
}

}  // namespace

sdma_queue::sdma_queue(const context& owner)
    : owner_(owner),
      ring_(owner, ring_size, allocation::kind::ram),
      read_pointer_(owner, page_size(), allocation::kind::ram),
      write_pointer_(owner, page_size(), allocation::kind::ram),
      fence_(owner, page_size(), allocation::kind::ram),
      bounce_(owner, largest_transfer, allocation::kind::ram),
      doorbells_(reserve_addresses(std::max(doorbells_size, page_size()))) {
  for (const allocation* word : {&read_pointer_, &write_pointer_, &fence_}) {
    words_of<std::uint64_t>(*word).front() = 0;
  }
  kfd_ioctl_create_queue_args request{};
  request.ring_base_address = address_of(ring_.bytes());
  request.ring_size = ring_size;
  request.read_pointer_address = address_of(read_pointer_.bytes());
  request.write_pointer_address = address_of(write_pointer_.bytes());
  request.gpu_id = owner.device().id;
  request.queue_type = KFD_IOC_QUEUE_TYPE_SDMA;
  request.queue_percentage = KFD_MAX_QUEUE_PERCENTAGE;
  request.queue_priority = normal_priority;
  request = owner.call(AMDKFD_IOC_CREATE_QUEUE, request, "create a copy queue on");
  id_ = request.queue_id;

  const std::uint64_t place = request.doorbell_offset % doorbells_.size();
  try {
    map_over(doorbells_.bytes(), owner.kfd_file(), request.doorbell_offset - place,
             "map the doorbells of " + owner.device().info.name);
  } catch (...) {
    destroy();
    throw;
  }
  doorbell_ = reinterpret_cast<volatile std::uint64_t*>(doorbells_.data() + place);
}

// In a forked child the call fails, and leaves the parent's queue alone.
void sdma_queue::destroy() noexcept {
  if (!id_) return;
  kfd_ioctl_destroy_queue_args request{};
  request.queue_id = *std::exchange(id_, std::nullopt);
  std::ignore = try_ioctl(owner_.kfd_file(), AMDKFD_IOC_DESTROY_QUEUE, &request);
}

void sdma_queue::run(std::span<const transfer_request> transfers) {
  if (!id_) throw error(EIO, "the copy queue of " + owner_.device().info.name + " has failed");
  const fence done{address_of(fence_.bytes()), ++submissions_};
  written_ = append_to_ring(words_of<std::uint32_t>(ring_), written_,
                            encode_submission(owner_.device().gfx_version, transfers, done));
  std::atomic_ref(words_of<std::uint64_t>(write_pointer_).front()).store(written_);
  ring_doorbell();
  try {
    wait_for_fence();
  } catch (...) {
    // The caller may free what the transfers name, so they must never resume.
    destroy();
    throw;
  }
}

void sdma_queue::ring_doorbell() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  *doorbell_ = written_;
}

void sdma_queue::wait_for_fence() {
  const auto start = std::chrono::steady_clock::now();
  const std::atomic_ref completed(words_of<std::uint32_t>(fence_).front());
  while (completed.load() != submissions_) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited < spinning_time) {
      std::this_thread::yield();
      continue;
    }
    owner_.require_no_fault();
    if (waited > patience) {
      throw error(ETIMEDOUT, "the copy queue of " + owner_.device().info.name + " has stalled");
    }
    // Without retry faults the driver takes the queue off its engine while pages move, and a ring
    // of the doorbell in that time can be lost.
    ring_doorbell();
    std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 8, longest_nap));
  }
}

}  // namespace hmm_p2p::kfd
