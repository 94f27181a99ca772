// SPDX-License-Identifier: GPL-2.0
// The series' promise: a NIC's access leaves GPU pages on the GPU. Given a route, each of these
// tests fails on a kernel without the series.
#include "fixture.hpp"
#include "support/worker.hpp"

#include <array>

namespace hmm_p2p::test {
namespace {

struct message {
  std::size_t from;
  std::size_t to;
  std::size_t length;
};

using message_shape = std::tuple<operation, folio_size, region_kind>;

std::string shape_name(const testing::TestParamInfo<message_shape>& info) {
  const auto [op, folios, kind] = info.param;
  return testing::PrintToString(op) + '_' + testing::PrintToString(folios) + '_' +
         testing::PrintToString(kind);
}

using ResidencyOfMessages = VerbsTestWith<message_shape>;

TEST_P(ResidencyOfMessages, BothEndsStayOnTheGpu) {
  const auto [op, folios, kind] = GetParam();
  const std::size_t half = folios == folio_size::huge ? huge_page_size : 64 * page;
  registered_buffer source = gpu_buffer(half, kind, folios);
  registered_buffer target = gpu_buffer(2 * half, kind, folios);

  // Each message has pages of its own, and none starts at the head of a 2 MiB folio.
  const std::array messages{
      message{37 * page + 5, 21 * page + 1001, 3 * page + 17},
      message{3 * page - 50, half - 49, 99},
      message{half - 1, 2 * half - 1, 1},
      message{48 * page, half + 8 * page, 8 * page},
  };
  for (const message& each : messages) {
    SCOPED_TRACE(testing::Message() << each.length << " bytes to offset " << each.to);
    const side from = source.part(each.from, each.length);
    const side to = target.part(each.to, each.length);

    const activity first = transfer(op, from, to);
    expect_path(first, 2 * each.length);
    expect_residency(from);
    expect_residency(to);
    if (&each == &messages.front()) {
      EXPECT_GE(first.nic.page_faults, 2U) << "one for each end";
    }

    const activity again = transfer(op, from, to);
    expect_path(again, 2 * each.length);
    EXPECT_EQ(again.nic.page_faults, 0U);
  }
  expect_right_bytes(source);
  expect_right_bytes(target);
}

INSTANTIATE_TEST_SUITE_P(, ResidencyOfMessages,
                         testing::Combine(each_operation,
                                          testing::Values(folio_size::small, folio_size::huge),
                                          each_region_kind),
                         shape_name);

using ResidencyWithRam = VerbsTestWith<operation>;

TEST_P(ResidencyWithRam, PayloadEntersTheGpu) {
  registered_buffer source = pinned_buffer(4 * page);
  registered_buffer target = gpu_buffer(8 * page);
  const side to = target.part(page + 3, 3 * page);

  const activity seen = transfer(GetParam(), source.part(7, 3 * page), to);

  expect_path(seen, 3 * page, 3 * page);
  EXPECT_EQ(seen.nic.payload_from_peer, 0U);
  expect_residency(to);
  expect_right_bytes(target);
}

TEST_P(ResidencyWithRam, PayloadLeavesTheGpu) {
  registered_buffer source = gpu_buffer(8 * page);
  registered_buffer target = pinned_buffer(4 * page);
  const side from = source.part(page + 3, 3 * page);

  const activity seen = transfer(GetParam(), from, target.part(7, 3 * page));

  expect_path(seen, 3 * page, 3 * page);
  EXPECT_EQ(seen.nic.payload_to_peer, 0U);
  expect_residency(from);
  target.verify_with_cpu(target.bytes());
}

INSTANTIATE_TEST_SUITE_P(, ResidencyWithRam, each_operation, testing::PrintToStringParamName());

using ResidencyAtRegistration = VerbsTestWith<folio_size>;

TEST_P(ResidencyAtRegistration, PagesAlreadyOnTheGpuNeedNoFault) {
  mirrored_buffer memory(allocate_system(huge_page_size, GetParam()));
  place(memory, *gpu_, {.small_folios = GetParam() == folio_size::small});
  const byte_span inner = memory.bytes().subspan(37 * page + 9, 20 * page);
  const memory_region region = memory_region::on_demand(adapter_->pd, inner);
  EXPECT_EQ(residency_of(memory.bytes()), all_on_gpu(memory.bytes()));

  const activity seen = measure([&] { expect_write_works({memory, region, inner}); });

  EXPECT_EQ(seen.nic.page_faults == 0, has_route()) << seen.nic.page_faults << " faults";
}

INSTANTIATE_TEST_SUITE_P(, ResidencyAtRegistration,
                         testing::Values(folio_size::small, folio_size::huge),
                         testing::PrintToStringParamName());

using Residency = VerbsTest;

TEST_F(Residency, TheNicAndABusyGpuShareABuffer) {
  constexpr std::size_t size = 16 * page;
  constexpr int rounds = 20;
  registered_buffer source = pinned_buffer(size);
  registered_buffer target = gpu_buffer(size);

  const activity seen = measure([&] {
    worker toucher([&] { gpu_->touch(target.bytes()); });
    for (int round = 0; round < rounds; ++round) {
      source.fill_with_cpu();
      transfer(operation::write, source.all(), target.all());
      // The pass that is under way may have begun before the write.
      const std::size_t whole_pass = toucher.steps() + 2;
      ASSERT_TRUE(eventually([&] { return toucher.steps() >= whole_pass || toucher.failed(); }));
      expect_right_bytes(target);
    }
    toucher.stop();
  });

  expect_path(seen, rounds * size, rounds * size);
}

TEST_F(Residency, AMessageMaySpanSeveralHugeFolios) {
  constexpr std::size_t length = huge_page_size + 3 * page + 1;
  registered_buffer source = gpu_buffer(2 * huge_page_size, {}, folio_size::huge);
  registered_buffer target = gpu_buffer(2 * huge_page_size, {}, folio_size::huge);
  const side from = source.part(100 * page + 1, length);
  const side to = target.part(301 * page - 1, length);

  expect_delivered(transfer(operation::write, from, to), from, to);
}

}  // namespace
}  // namespace hmm_p2p::test
