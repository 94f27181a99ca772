// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/buffer.hpp>
#include <hmm_p2p/error.hpp>

#include <sys/mman.h>
#include <unistd.h>

namespace hmm_p2p {
namespace {

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace

std::size_t page_size() noexcept {
  static const auto size = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  return size;
}

byte_span whole_pages(byte_span bytes) noexcept {
  const std::size_t skipped = round_up(address_of(bytes), page_size()) - address_of(bytes);
  if (skipped >= bytes.size()) return {};
  return bytes.subspan(skipped, (bytes.size() - skipped) / page_size() * page_size());
}

buffer allocate_system(std::size_t size, folio_size folios) {
  const std::string action = "allocate " + std::to_string(size) + " bytes";
  if (size == 0) throw_errno(action, EINVAL);
  if (size > PTRDIFF_MAX) throw_errno(action, ENOMEM);

  // The inaccessible slack on both sides keeps the mapping from merging with its neighbours.
  const std::size_t usable = round_up(size, page_size());
  const std::size_t reserved = usable + huge_page_size + page_size();
  void* base = ::mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) throw_errno(action);

  const auto base_address = reinterpret_cast<std::uintptr_t>(base);
  std::byte* start =
      static_cast<std::byte*>(base) + (round_up(base_address + 1, huge_page_size) - base_address);
  buffer memory({start, size}, [base, reserved](std::byte*) { ::munmap(base, reserved); });
  if (::mprotect(start, usable, PROT_READ | PROT_WRITE) != 0) throw_errno(action);
  // This fails only on a kernel without huge pages, where small ones are all there is.
  ::madvise(start, usable, folios == folio_size::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return memory;
}

}  // namespace hmm_p2p
