// SPDX-License-Identifier: GPL-2.0
#include "shaped_fixture.hpp"

#include <cstring>

namespace hmm_p2p::test {

std::string buffer_shape_name(const testing::TestParamInfo<buffer_shape>& info) {
  const auto [folios, kind] = info.param;
  return testing::PrintToString(folios) + '_' + testing::PrintToString(kind);
}

void PrintTo(store_kind how, std::ostream* out) {
  constexpr std::array names{"RDMA write", "receive", "read response", "atomic"};
  *out << names.at(static_cast<std::size_t>(how));
}

registered_buffer ShapedTest::shaped_buffer(std::size_t size) {
  registered_buffer memory = empty_buffer(size, kind(), folios());
  if (kind() == region_kind::implicit_odp) kept_region_ = memory.region;
  place(memory, *gpu_, {.small_folios = !is_huge()});
  if (is_huge()) expect_huge_folios(memory.bytes());
  return memory;
}

side ShapedTest::target_of(store_kind how, registered_buffer& memory, std::size_t first_page) {
  return how == store_kind::atomic ? memory.part(first_page * page + 24, sizeof(std::uint64_t))
                                   : memory.part(first_page * page + 1, 2 * page);
}

void ShapedTest::post_store(store_kind how, const side& to) {
  const side other = staging_.part(0, to.bytes.size());
  if (how == store_kind::atomic) {
    constexpr std::uint64_t addend = 0x0102030405060708;
    link_->requester.post_fetch_add(other.region.local(other.bytes), to.region.remote(to.bytes),
                                    addend);
    expect_copy(to, other);
    std::uint64_t word = 0;
    std::memcpy(&word, to.buffer.expected(to.bytes).data(), sizeof(word));
    word += addend;
    std::memcpy(to.buffer.expected(to.bytes).data(), &word, sizeof(word));
    return;
  }
  staging_.fill_with_cpu();
  const operation op = how == store_kind::rdma_write ? operation::write
                       : how == store_kind::receive  ? operation::send
                                                     : operation::read;
  post(*link_, op, other, to);
}

void ShapedTest::finish_store(store_kind how) {
  link_->sends.next();
  if (how == store_kind::receive) link_->receives.next();
  if (how == store_kind::atomic) {
    staging_.verify_with_cpu(staging_.bytes().first(sizeof(std::uint64_t)));
  }
}

activity ShapedTest::store(store_kind how, const side& to) {
  return measure([&] {
    post_store(how, to);
    finish_store(how);
  });
}

activity ShapedTest::load(operation op, const side& from) {
  staging_.fill_with_cpu();
  const activity seen = transfer(op, from, staging_.part(0, from.bytes.size()));
  EXPECT_NO_THROW(staging_.verify_with_cpu(staging_.bytes()));
  return seen;
}

activity ShapedTest::expect_store_in_place(store_kind how, const side& to) {
  const activity seen = store(how, to);
  expect_path(seen, (how == store_kind::atomic ? 2 : 1) * to.bytes.size(), to.bytes.size());
  EXPECT_EQ(residency_of(to.bytes), has_route() ? all_on_gpu(to.bytes) : all_in_ram(to.bytes));
  return seen;
}

activity ShapedTest::expect_load_in_place(operation op, const side& from) {
  const activity seen = load(op, from);
  expect_path(seen, from.bytes.size(), from.bytes.size());
  EXPECT_EQ(residency_of(from.bytes),
            has_route() ? all_on_gpu(from.bytes) : all_in_ram(from.bytes));
  return seen;
}

void ShapedTest::expect_only_these_migrated(const activity& seen, const side& written) {
  EXPECT_EQ(seen.nic.payload_to_peer, 0U);
  EXPECT_EQ(residency_of(written.bytes), all_in_ram(written.bytes));
  if (!has_route()) return;
  if (is_huge() || first_gpu_driver() == gpu_driver::testgpu) {
    EXPECT_EQ(seen.gpu.to_ram, is_huge() ? huge_page_size / page : all_in_ram(written.bytes).ram);
  } else {
    EXPECT_EQ(seen.gpu.to_ram, residency_of(written.buffer.bytes()).ram);
  }
}

}  // namespace hmm_p2p::test
