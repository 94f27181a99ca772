// SPDX-License-Identifier: GPL-2.0
// What the two ends of a stream agree on.
//
// A frame travels as packets: one on RC, and one for each MTU on UD. A packet is a header, which
// the NIC stores in RAM, and a payload, which it stores in one cell of the ring on the GPU. A slot
// is as many cells as a frame has packets.
//
// Beside the packets runs a TCP connection with lines of text:
//
//   sender:    offer, then `sent` whenever the ring is full, and `end`
//   receiver:  acceptance or refusal, then `done` whenever frames have left the ring
//
// The sender never has more frames under way than the ring has slots. So a frame that found no
// room (an overrun) is never confused with one that was sent and did not arrive (a loss).
#pragma once

#include <hmm_p2p/endpoint.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace hmm_p2p::stream {

inline constexpr std::size_t largest_frame = std::size_t{1} << 30;
inline constexpr std::uint32_t most_slots = 1000;
/// Cells start on a cache line, so that the NIC writes whole ones.
inline constexpr std::size_t cell_alignment = 64;

enum class transport { rc, ud };

[[nodiscard]] const char* to_string(transport kind) noexcept;

struct packet_header {
  /// Converts between host order and the wire's little-endian, in either direction.
  [[nodiscard]] packet_header swapped() const noexcept;

  std::uint64_t frame = 0;     ///< counts the frames that were sent
  std::uint64_t checksum = 0;  ///< of the whole frame
  std::uint32_t frame_size = 0;
  std::uint32_t offset = 0;
};

struct frame_layout {
  /// `mtu` is the smaller of the two ports'.
  [[nodiscard]] static frame_layout of(transport kind, std::size_t frame_size, std::uint32_t mtu);

  [[nodiscard]] std::size_t packets_in(std::size_t bytes) const noexcept {
    return (bytes + payload_size - 1) / payload_size;
  }

  std::size_t frame_size = 0;    ///< the most; the last frame of a file may be shorter
  std::size_t payload_size = 0;  ///< of each packet but a frame's last
};

// Each parse() throws EPROTO on any other text.

struct offer {
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] static offer parse(const std::string& line);

  transport kind = transport::rc;
  std::size_t frame_size = 0;
  endpoint sender{};
};

struct acceptance {
  [[nodiscard]] std::string to_string() const;
  /// A refusal throws ECONNREFUSED with the receiver's reason.
  [[nodiscard]] static acceptance parse(const std::string& line);
  [[nodiscard]] static std::string refusal(const std::string& reason);

  std::uint32_t slots = 0;
  endpoint receiver{};
};

struct sender_status {
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] static sender_status parse(const std::string& line);

  std::uint64_t sent = 0;
  std::uint64_t overrun = 0;
  bool ended = false;
};

struct receiver_status {
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] static receiver_status parse(const std::string& line);

  std::uint64_t done = 0;  ///< no frame before this one is in the ring or still expected
};

}  // namespace hmm_p2p::stream
