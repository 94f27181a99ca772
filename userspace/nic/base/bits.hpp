// SPDX-License-Identifier: GPL-2.0
// Big-endian bit fields, as every structure that the device shares with its driver has them.
// A field that lies outside its buffer reads as zero and ignores writes, so a short structure from
// the guest never leads out of bounds.
#pragma once

#include "device/bytes.hpp"

namespace mlx5_model {

// The NIC is written in the device library's terms.
using namespace pci_model;
using pci_model::tail;

// In bits, counted from the most significant bit of the first byte.
struct Field {
  std::size_t offset;
  std::size_t width;

  [[nodiscard]] constexpr std::size_t first_byte() const { return offset / 8; }
  [[nodiscard]] constexpr std::size_t end_byte() const { return (offset + width + 7) / 8; }
  [[nodiscard]] constexpr std::size_t bits_after() const { return end_byte() * 8 - offset - width; }
};

constexpr Field bytes_at(std::size_t offset, std::size_t count) { return {offset * 8, count * 8}; }

// Bit 0 is the least significant of its byte.
constexpr Field bit_at(std::size_t byte, unsigned bit) { return {byte * 8 + 7 - bit, 1}; }

template <typename T = u32>
[[nodiscard]] inline T get(ConstBytes bytes, Field field) {
  if (field.end_byte() > bytes.size()) return T{};
  u64 value = 0;
  for (std::size_t i = field.first_byte(); i < field.end_byte(); ++i) value = value << 8 | bytes[i];
  return static_cast<T>(value >> field.bits_after() & low_bits(field.width));
}

template <typename T>
inline void put(Bytes bytes, Field field, T value) {
  if (field.end_byte() > bytes.size()) return;
  u64 mask = low_bits(field.width) << field.bits_after();
  u64 bits = static_cast<u64>(value) << field.bits_after() & mask;
  for (std::size_t i = field.end_byte(); i-- > field.first_byte(); mask >>= 8, bits >>= 8) {
    bytes[i] = static_cast<u8>((bytes[i] & ~mask) | bits);
  }
}

inline void copy_field(Bytes to, ConstBytes from, Field field) {
  put(to, field, get<u64>(from, field));
}

// Everything from the start of a field onwards.
template <typename Range>
[[nodiscard]] auto tail(Range&& bytes, Field field) {
  return tail(bytes, field.first_byte());
}

// A nested structure or an array.
template <typename Range>
[[nodiscard]] auto part(Range&& bytes, Field field) {
  const auto rest = tail(bytes, field);
  return rest.first(std::min(field.width / 8, rest.size()));
}

}  // namespace mlx5_model
