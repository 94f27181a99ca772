// SPDX-License-Identifier: GPL-2.0
// Contiguous pages are mapped for DMA as one run. Taking some away leaves the others usable. With
// an IOMMU, a translation that goes too early, or stays too long, fails a DMA or the next mapping.
#include "fixture.hpp"

#include <sys/mman.h>

#include <array>

namespace hmm_p2p::test::partial_invalidation_tests {
namespace {

constexpr std::size_t pages = huge_page_size / page;

struct run {
  const char* name;
  bool on_gpu;
  folio_size folios;
  /// Otherwise the first partial change splits the PMD, which invalidates all of it.
  bool mapped_by_ptes;
};

void PrintTo(const run& kind, std::ostream* out) { *out << kind.name; }

struct page_range {
  std::size_t first;
  std::size_t count;
};

/// The first page, a part of a block of eight entries, several blocks, and the last page.
constexpr std::array<page_range, 4> taken{{{0, 1}, {37, 2}, {250, 30}, {pages - 1, 1}}};
/// Every block that has none of those.
constexpr std::array<page_range, 3> far{{{8, 24}, {40, 208}, {280, pages - 288}}};
constexpr std::size_t pages_taken = 34;

class PartialInvalidation : public VerbsTestWith<run> {
 protected:
  registered_buffer mapped_run() {
    const run& kind = GetParam();
    registered_buffer memory = empty_buffer(huge_page_size, region_kind::explicit_odp, kind.folios);
    if (kind.on_gpu) {
      place(memory, *gpu_, {.small_folios = kind.folios == folio_size::small});
    } else {
      memory.fill_with_cpu();
    }
    if (kind.folios == folio_size::huge) {
      EXPECT_EQ(huge_mapped_bytes(memory.bytes().data()), huge_page_size);
      if (kind.mapped_by_ptes) split_pmd(memory.bytes());
    }
    memory.region->prefetch(memory.bytes());
    return memory;
  }

  activity write(registered_buffer& target, page_range range) {
    return transfer(operation::write, source_.pages(range.first, range.count),
                    target.pages(range.first, range.count));
  }

  registered_buffer source_ = pinned_buffer(huge_page_size);

 private:
  /// The boundary of a mapping cannot lie inside a PMD.
  static void split_pmd(byte_span folio) {
    advise(folio.first(page), MADV_DONTFORK);
    advise(folio.first(page), MADV_DOFORK);
    EXPECT_EQ(huge_mapped_bytes(folio.data()), 0U);
  }
};

TEST_P(PartialInvalidation, LeavesTheRestUsable) {
  const bool direct = GetParam().on_gpu && has_route();
  registered_buffer target = mapped_run();
  // khugepaged would invalidate the rest.
  advise(target.bytes(), MADV_NOHUGEPAGE);
  // Without a route the pages have migrated, and the GPU's driver has chosen their folios.
  const bool stays_mapped = GetParam().mapped_by_ptes && (direct || !GetParam().on_gpu);

  for (const bool again : {false, true}) {
    SCOPED_TRACE(again ? "once the gaps have been filled" : "the first time");
    source_.fill_with_cpu();
    for (const page_range range : taken) discard(target.pages(range.first, range.count).bytes);

    for (const page_range range : far) {
      const activity seen = write(target, range);
      EXPECT_EQ(seen.nic.payload_to_peer, direct ? range.count * page : 0);
      if (stays_mapped || again) {
        EXPECT_EQ(seen.nic.page_faults, 0U) << "from page " << range.first;
      }
      target.verify_with(*gpu_, target.pages(range.first, range.count).bytes);
    }

    source_.fill_with_cpu();
    EXPECT_EQ(write(target, {0, pages}).nic.payload_to_peer,
              direct ? (pages - pages_taken) * page : 0);
    expect_right_bytes(target);
  }
}

INSTANTIATE_TEST_SUITE_P(, PartialInvalidation,
                         testing::Values(run{"gpu_pages", true, folio_size::small, true},
                                         run{"gpu_folio_by_pmd", true, folio_size::huge, false},
                                         run{"gpu_folio_by_ptes", true, folio_size::huge, true},
                                         run{"ram_folio_by_pmd", false, folio_size::huge, false},
                                         run{"ram_folio_by_ptes", false, folio_size::huge, true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace hmm_p2p::test::partial_invalidation_tests
