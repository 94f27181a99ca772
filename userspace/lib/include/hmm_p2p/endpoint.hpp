// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace hmm_p2p {

/// The address of a queue pair, which two hosts exchange in order to connect.
struct endpoint {
  std::uint32_t qp_number = 0;
  std::uint32_t first_psn = 0;
  std::uint32_t mtu = 0;        ///< in bytes
  std::uint32_t max_reads = 0;  ///< reads and atomics that it answers at a time
  std::uint16_t lid = 0;
  std::array<std::uint8_t, 16> gid{};

  /// One versioned word of printable ASCII.
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] static endpoint parse(std::string_view text);

  bool operator==(const endpoint&) const = default;
};

}  // namespace hmm_p2p
