// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/residency.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace hmm_p2p {
namespace {

// Documentation/admin-guide/mm/pagemap.rst
constexpr std::uint64_t present_bit = std::uint64_t{1} << 63;
constexpr std::uint64_t swap_bit = std::uint64_t{1} << 62;
constexpr std::uint64_t frame_mask = (std::uint64_t{1} << 55) - 1;
constexpr std::uint64_t swap_type_mask = 0x1f;

// SWP_DEVICE_WRITE and SWP_DEVICE_READ in include/linux/swap.h
constexpr std::uint64_t writable_device_type = 28;
constexpr std::uint64_t readable_device_type = 29;

page_location decode(std::uint64_t entry) {
  if ((entry & present_bit) != 0) return page_location::ram;
  if ((entry & swap_bit) == 0) return page_location::absent;
  const bool type_is_hidden = (entry & frame_mask) == 0;
  const std::uint64_t type = entry & swap_type_mask;
  return type_is_hidden || type == writable_device_type || type == readable_device_type
             ? page_location::device
             : page_location::other;
}

}  // namespace

std::vector<page_location> locate_pages(const_byte_span bytes) {
  if (bytes.empty()) return {};
  const std::uint64_t first = address_of(bytes) / page_size();
  const std::uint64_t last = (address_of(bytes) + bytes.size() - 1) / page_size();
  std::vector<std::uint64_t> entries(last - first + 1);

  const file_descriptor pagemap("/proc/self/pagemap", O_RDONLY);
  auto offset = static_cast<off_t>(first * sizeof(std::uint64_t));
  for (byte_span rest = std::as_writable_bytes(std::span(entries)); !rest.empty();) {
    const ssize_t got = ::pread(pagemap.get(), rest.data(), rest.size(), offset);
    if (got <= 0) throw_errno("read /proc/self/pagemap", got < 0 ? errno : EFAULT);
    rest = rest.subspan(static_cast<std::size_t>(got));
    offset += got;
  }

  std::vector<page_location> locations(entries.size());
  std::ranges::transform(entries, locations.begin(), decode);
  return locations;
}

residency residency_of(const_byte_span bytes) {
  const std::vector<page_location> locations = locate_pages(bytes);
  const auto count = [&](page_location location) {
    return static_cast<std::size_t>(std::ranges::count(locations, location));
  };
  return {count(page_location::absent), count(page_location::ram), count(page_location::device),
          count(page_location::other)};
}

}  // namespace hmm_p2p
