// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "fixture.hpp"

#include <array>

namespace hmm_p2p::test {

using buffer_shape = std::tuple<folio_size, region_kind>;

inline const auto each_buffer_shape =
    testing::Combine(testing::Values(folio_size::small, folio_size::huge), each_region_kind);

std::string buffer_shape_name(const testing::TestParamInfo<buffer_shape>& info);

/// The ways in which a NIC writes to memory. Each raises another type of fault.
enum class store_kind { rdma_write, receive, read_response, atomic };

void PrintTo(store_kind how, std::ostream* out);

inline constexpr std::array all_stores{store_kind::rdma_write, store_kind::receive,
                                       store_kind::read_response, store_kind::atomic};
/// The ways in which it reads memory.
inline constexpr std::array all_loads{operation::write, operation::read, operation::send};

/// A test for each size of folio and each kind of region. The other end of its messages is pinned.
class ShapedTest : public VerbsTestWith<buffer_shape> {
 protected:
  static constexpr std::size_t longest_message = 16 * page;

  [[nodiscard]] static folio_size folios() { return std::get<folio_size>(GetParam()); }
  [[nodiscard]] static region_kind kind() { return std::get<region_kind>(GetParam()); }
  [[nodiscard]] static bool is_huge() { return folios() == folio_size::huge; }
  /// One huge folio, or 64 small ones.
  [[nodiscard]] static std::size_t unit() { return is_huge() ? huge_page_size : 64 * page; }

  /// On the GPU. An implicit region lasts until the test ends, because making one is slow.
  registered_buffer shaped_buffer(std::size_t size = unit());
  /// What a store of this kind can fill: an unaligned message that touches three pages, or a word.
  [[nodiscard]] static side target_of(store_kind how, registered_buffer& memory,
                                      std::size_t first_page);

  /// Posts a store of new bytes, and notes them in the reference.
  void post_store(store_kind how, const side& to);
  void finish_store(store_kind how);
  activity store(store_kind how, const side& to);
  /// Also verifies the bytes that arrive.
  activity load(operation op, const side& from);

  /// With a route, each expects the payload to use the alias, and no page to migrate.
  activity expect_store_in_place(store_kind how, const side& to);
  activity expect_load_in_place(operation op, const side& from);
  /// The pages of `written` went to RAM. With a route, only the rest of their folios went along,
  /// or the neighbours that a real driver adds.
  static void expect_only_these_migrated(const activity& seen, const side& written);

 private:
  registered_buffer staging_ = pinned_buffer(longest_message);
  std::shared_ptr<memory_region> kept_region_;
};

}  // namespace hmm_p2p::test
