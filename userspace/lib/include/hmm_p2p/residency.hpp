// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

#include <vector>

namespace hmm_p2p {

/// `other` is a page that is swapped out or in the middle of a migration. Without CAP_SYS_ADMIN,
/// pagemap does not tell those from device-private pages, and they count as `device`.
enum class page_location { absent, ram, device, other };

struct residency {
  std::size_t absent = 0;
  std::size_t ram = 0;
  std::size_t device = 0;
  std::size_t other = 0;

  [[nodiscard]] std::size_t pages() const noexcept { return absent + ram + device + other; }
  bool operator==(const residency&) const = default;
};

/// For each page that overlaps `bytes`, by /proc/self/pagemap. It moves no page.
[[nodiscard]] std::vector<page_location> locate_pages(const_byte_span bytes);
[[nodiscard]] residency residency_of(const_byte_span bytes);

}  // namespace hmm_p2p
