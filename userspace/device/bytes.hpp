// SPDX-License-Identifier: GPL-2.0
// Integers and spans of bytes. Nothing here reaches beyond a span, whatever offset the guest gave.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace pci_model {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using Bytes = std::span<u8>;
using ConstBytes = std::span<const u8>;

inline constexpr unsigned kPageShift = 12;
inline constexpr u64 kPageSize = u64{1} << kPageShift;

constexpr u64 low_bits(std::size_t count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

constexpr u64 divide_up(u64 value, u64 unit) { return (value + unit - 1) / unit; }

// Everything from an offset onwards.
template <typename Range>
[[nodiscard]] auto tail(Range&& bytes, std::size_t offset) {
  return std::span(bytes).subspan(std::min(offset, std::size(bytes)));
}

// Copies as much as fits.
inline void copy_bytes(Bytes to, ConstBytes from) {
  std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin());
}

template <typename T>
[[nodiscard]] ConstBytes bytes_of(const T& object) {
  return {reinterpret_cast<const u8*>(&object), sizeof(object)};
}

template <typename T>
[[nodiscard]] Bytes writable_bytes_of(T& object) {
  return {reinterpret_cast<u8*>(&object), sizeof(object)};
}

}  // namespace pci_model
