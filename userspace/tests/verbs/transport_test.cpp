// SPDX-License-Identifier: GPL-2.0
// The verbs beyond write, read and send, with both ends on the GPU.
#include <hmm_p2p/error.hpp>

#include "fixture.hpp"

#include <arpa/inet.h>

#include <array>
#include <cstring>

namespace hmm_p2p::test {
namespace {

class Transport : public VerbsTestWith<region_kind> {
 protected:
  void TearDown() override {
    source_.reset();
    target_.reset();
    VerbsTest::TearDown();
  }

  side source(std::size_t offset, std::size_t length) { return source_->part(offset, length); }
  side target(std::size_t offset, std::size_t length) { return target_->part(offset, length); }

  static std::uint64_t expected_word(const side& word) {
    std::uint64_t value = 0;
    std::memcpy(&value, word.buffer.expected(word.bytes).data(), sizeof(value));
    return value;
  }

  /// Runs an atomic that should turn `word` into `result` and leave its old value in `fetched`.
  void expect_atomic(const side& fetched, const side& word, std::uint64_t result,
                     const std::function<void(ibv_sge, remote_address)>& post_atomic) {
    const activity seen = measure([&] {
      post_atomic(fetched.region.local(fetched.bytes), word.region.remote(word.bytes));
      link_->sends.next();
    });
    expect_copy(word, fetched);
    std::memcpy(word.buffer.expected(word.bytes).data(), &result, sizeof(result));

    EXPECT_EQ(has_route() ? seen.nic.ram_bytes() : seen.nic.peer_bytes(), 0U);
    for (const side& end : {fetched, word}) {
      expect_residency(end);
      expect_right_bytes(end.buffer);
    }
  }

 private:
  std::unique_ptr<registered_buffer> source_ =
      std::make_unique<registered_buffer>(gpu_buffer(8 * page, GetParam()));
  std::unique_ptr<registered_buffer> target_ =
      std::make_unique<registered_buffer>(gpu_buffer(8 * page, GetParam()));
};

TEST_P(Transport, WriteWithImmediate) {
  constexpr std::uint32_t tag = 0x01020304;
  const side from = source(11, 2 * page);
  const side to = target(page - 1, 2 * page);

  const activity seen = measure([&] {
    link_->responder.post_receive(std::span<const ibv_sge>{});
    link_->requester.post_write(from.region.local(from.bytes), to.region.remote(to.bytes),
                                {.immediate = tag});
    link_->sends.next();
    EXPECT_EQ(ntohl(link_->receives.next().imm_data), tag);
  });

  expect_copy(from, to);
  expect_delivered(seen, from, to);
}

TEST_P(Transport, SendIntoASharedReceiveQueue) {
  shared_receive_queue srq(adapter_->pd);
  loopback link(*adapter_, {.srq = &srq});
  const side from = source(5, 3 * page);
  const side to = target(2 * page + 77, 3 * page);

  const activity seen = measure([&] {
    srq.post_receive(to.region.local(to.bytes));
    link.requester.post_send(from.region.local(from.bytes));
    link.sends.next();
    EXPECT_EQ(link.receives.next().byte_len, to.bytes.size());
  });

  EXPECT_GE(seen.nic.page_faults, 2U);
  expect_copy(from, to);
  expect_delivered(seen, from, to);
}

TEST_P(Transport, DatagramIntoAPrefetchedBuffer) {
  shared_receive_queue srq(adapter_->pd);
  ud_queue_pair sender(adapter_->pd, link_->sends, link_->receives);
  ud_queue_pair receiver(adapter_->pd, link_->sends, link_->receives, {.srq = &srq});
  const address_handle destination(adapter_->pd, receiver.local_endpoint());
  registered_buffer header = pinned_buffer(ud_queue_pair::header_size);
  const side from = source(page - 100, 1000);
  const side to = target(3 * page - 333, 1000);
  to.region.prefetch(to.bytes);

  const activity seen = measure([&] {
    srq.post_receive(std::array{header.region->local(header.bytes()), to.region.local(to.bytes)});
    sender.post_send(from.region.local(from.bytes), destination);
    link_->sends.next();
    EXPECT_EQ(link_->receives.next().byte_len, ud_queue_pair::header_size + to.bytes.size());
  });

  EXPECT_EQ(seen.nic.dropped_datagrams, 0U);
  expect_copy(from, to);
  expect_delivered(seen, from, to);
}

TEST_P(Transport, FetchAndAdd) {
  constexpr std::uint64_t addend = 0x1122334455667788;
  const side word = target(3 * page - 8, 8);
  expect_atomic(source(page + 16, 8), word, expected_word(word) + addend,
                [&](ibv_sge fetched, remote_address at) {
                  link_->requester.post_fetch_add(fetched, at, addend);
                });
}

TEST_P(Transport, CompareAndSwap) {
  constexpr std::uint64_t desired = 0x0123456789abcdef;
  const side word = target(5 * page + 24, 8);
  const std::uint64_t before = expected_word(word);
  for (const bool matches : {false, true}) {
    expect_atomic(source(matches ? 0 : 8, 8), word, matches ? desired : before,
                  [&](ibv_sge fetched, remote_address at) {
                    link_->requester.post_compare_swap(fetched, at, matches ? before : ~before,
                                                       desired);
                  });
  }
}

INSTANTIATE_TEST_SUITE_P(, Transport, each_region_kind, testing::PrintToStringParamName());

using Dmabuf = VerbsTest;

TEST_F(Dmabuf, PinnedVramIsReachedDirectlyOrRefused) {
  mirrored_buffer vram(gpu_->allocate(8 * page, memory_kind::dmabuf));
  vram.fill_with(*gpu_);
  if (!has_route()) {
    EXPECT_THROW((void)memory_region::dmabuf(adapter_->pd, vram.memory()), error);
    return;
  }
  const memory_region region = memory_region::dmabuf(adapter_->pd, vram.memory());
  const side from{vram, region, vram.bytes().subspan(9, 2 * page)};
  const side to{vram, region, vram.bytes().subspan(4 * page + 1, 2 * page)};

  expect_path(transfer(operation::write, from, to), 4 * page);
  expect_right_bytes(vram);
}

}  // namespace
}  // namespace hmm_p2p::test
