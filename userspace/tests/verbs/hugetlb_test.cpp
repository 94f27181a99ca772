// SPDX-License-Identifier: GPL-2.0
// With IBV_ACCESS_HUGETLB, each of the NIC's translations covers 2 MiB.
#include <hmm_p2p/error.hpp>

#include "fixture.hpp"

#include <sys/mman.h>

namespace hmm_p2p::test::hugetlb_tests {
namespace {

constexpr std::size_t huge_pages = 3;
constexpr std::size_t size = huge_pages * huge_page_size;

class Hugetlb : public VerbsTest {
 protected:
  static mirrored_buffer allocate() {
    void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
    if (start == MAP_FAILED) throw_errno("map huge pages");
    return mirrored_buffer(
        {{static_cast<std::byte*>(start), size}, [](std::byte* at) { ::munmap(at, size); }});
  }

  memory_region register_huge(const mirrored_buffer& memory) {
    return memory_region::on_demand(adapter_->pd, memory.bytes(),
                                    payload_access | IBV_ACCESS_HUGETLB);
  }

  /// Reads before it writes, so that a wrong translation ends the test with no harm done.
  void expect_each_page_is_reached(mirrored_buffer& memory, const memory_region& region) {
    registered_buffer other = pinned_buffer(2 * page);
    for (std::size_t i = 0; i < huge_pages; ++i) {
      SCOPED_TRACE(testing::Message() << "huge page " << i);
      const side part{memory, region,
                      memory.bytes().subspan(i * huge_page_size + 37 * page + 1, 2 * page)};
      transfer(operation::read, part, other.all());
      ASSERT_NO_THROW(memory.verify(part.bytes, other.bytes(), "the NIC"));

      other.fill_with_cpu();
      transfer(operation::write, other.all(), part);
    }
    memory.verify_with_cpu(memory.bytes());
  }

 private:
  scoped_setting pool_{"/proc/sys/vm/nr_overcommit_hugepages", std::to_string(huge_pages)};
};

TEST_F(Hugetlb, PagesPresentAtRegistration) {
  mirrored_buffer memory = allocate();
  memory.fill_with_cpu();
  expect_each_page_is_reached(memory, register_huge(memory));
}

TEST_F(Hugetlb, PagesMappedByFaults) {
  mirrored_buffer memory = allocate();
  const memory_region region = register_huge(memory);
  memory.fill_with_cpu();
  expect_each_page_is_reached(memory, region);
}

TEST_F(Hugetlb, APageThatIsReplaced) {
  mirrored_buffer memory = allocate();
  memory.fill_with_cpu();
  const memory_region region = register_huge(memory);
  discard(memory.bytes().subspan(huge_page_size, huge_page_size));
  memory.fill_with_cpu();
  expect_each_page_is_reached(memory, region);
}

}  // namespace
}  // namespace hmm_p2p::test::hugetlb_tests
