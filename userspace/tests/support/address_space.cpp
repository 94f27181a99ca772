// SPDX-License-Identifier: GPL-2.0
#include "address_space.hpp"

#include <hmm_p2p/error.hpp>

#include "system.hpp"

#include <sys/mman.h>

namespace hmm_p2p::test {

buffer allocate_apart(std::size_t size, std::size_t before_boundary) {
  const std::size_t reserved = size + 3 * child_span;
  void* base =
      ::mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) throw_errno("reserve addresses");

  const byte_span area(static_cast<std::byte*>(base), reserved);
  const std::size_t boundary = 2 * child_span - address_of(area) % child_span;
  buffer memory(area.subspan(boundary - before_boundary, size),
                [area](std::byte*) { ::munmap(area.data(), area.size()); });
  advise(area, MADV_NOHUGEPAGE);
  protect(memory.bytes(), PROT_READ | PROT_WRITE);
  return memory;
}

}  // namespace hmm_p2p::test
