// SPDX-License-Identifier: GPL-2.0
#include "memory_map.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>

namespace hmm_p2p {
namespace {

/// `struct procmap_query` of <linux/fs.h>, which older headers lack.
struct mapping_query {
  static constexpr std::uint64_t readable = 1;
  static constexpr std::uint64_t writable = 2;

  std::uint64_t size = sizeof(mapping_query);
  std::uint64_t wanted = 0;
  std::uint64_t address = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::array<std::uint64_t, 8> details{};
};

constexpr unsigned long query_mapping = _IOWR('f', 17, mapping_query);

}  // namespace

const_byte_span enclosing_pages(const_byte_span bytes) noexcept {
  const std::size_t lead = address_of(bytes) % page_size();
  const std::size_t pages = (lead + bytes.size() + page_size() - 1) / page_size();
  return {bytes.data() - lead, pages * page_size()};
}

memory_map::memory_map() : maps_("/proc/self/maps", O_RDONLY) {}

bool memory_map::allows(const_byte_span bytes, permission needed) const {
  const std::uint64_t end = address_of(bytes) + bytes.size();
  if (end < address_of(bytes)) return false;
  for (std::uint64_t at = address_of(bytes); at < end;) {
    mapping_query query{.wanted = mapping_query::readable, .address = at};
    if (needed == permission::write) query.wanted |= mapping_query::writable;
    if (::ioctl(maps_.get(), query_mapping, &query) != 0) {
      if (errno == ENOENT) return false;
      const const_byte_span pages = enclosing_pages(bytes);
      return ::msync(const_cast<std::byte*>(pages.data()), pages.size(), MS_ASYNC) == 0;
    }
    at = query.end;
  }
  return true;
}

}  // namespace hmm_p2p
