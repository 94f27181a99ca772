// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "stream/protocol.hpp"

#include <hmm_p2p/device.hpp>
#include <hmm_p2p/gpu.hpp>

#include <array>
#include <chrono>
#include <optional>
#include <string>

namespace hmm_p2p::stream {

struct common_options {
  [[nodiscard]] device open_nic() const {
    return device(nic, static_cast<std::uint8_t>(nic_port), gid_index);
  }

  std::string nic;
  unsigned nic_port = 1;
  std::optional<unsigned> gid_index;
  std::uint16_t tcp_port = 18520;
  bool json = false;
};

struct sender_options : common_options {
  std::string host;
  transport kind = transport::rc;
  std::size_t frame_size = std::size_t{16} << 20;
  /// Zero waits for room in the ring, and so never overruns.
  std::chrono::duration<double, std::milli> interval{8.5};
  std::optional<std::uint64_t> frames;
  std::string input;
  std::optional<std::uint64_t> drop_every;
};

struct ethernet_options {
  std::optional<std::array<std::uint8_t, 6>> mac;
  std::optional<std::uint16_t> udp_port;
  std::size_t packet_size = 9216;
  std::optional<std::uint64_t> packets;
  std::optional<unsigned> idle_seconds;
};

struct receiver_options : common_options {
  std::string address;
  std::string gpu;
  memory_kind memory = memory_kind::system;
  bool odp_p2p = false;
  std::optional<std::uint32_t> slots;
  std::chrono::duration<double, std::milli> hold{0};
  std::string output;
  ethernet_options ethernet;
};

// Each prints its counts, and returns whether the stream was complete.
[[nodiscard]] bool send_frames(const sender_options& options);
[[nodiscard]] bool receive_frames(const receiver_options& options);
[[nodiscard]] bool receive_ethernet(const receiver_options& options);

}  // namespace hmm_p2p::stream
