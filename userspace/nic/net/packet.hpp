// SPDX-License-Identifier: GPL-2.0
// What a requester and a responder say to each other. A message travels in pieces; each says where
// in the message it belongs, and each response says how much was taken, so either end can stop at
// an absent page and go on from there. Requests and responses also cross the link as they are.
#pragma once

#include <array>

#include "base/bits.hpp"

namespace mlx5_model {

inline constexpr u32 kMaxPieceSize = 256 << 10;
inline constexpr u32 kGrhSize = 40;
inline constexpr u32 kAtomicSize = 8;

inline constexpr u32 kGeneralServicesQpn = 1;
inline constexpr u32 kDefaultPkey = 0xffff;
inline constexpr u32 kFirstMulticastLid = 0xc000;

using Gid = std::array<u8, 16>;

constexpr bool is_multicast(const Gid& gid) { return gid[0] == 0xff; }

enum class Service : u8 { reliable, unreliable, datagram };

enum class Operation : u8 { send, write, read, compare_swap, fetch_add };

constexpr bool is_atomic(Operation operation) {
  return operation == Operation::compare_swap || operation == Operation::fetch_add;
}

constexpr bool returns_data(Operation operation) {
  return operation == Operation::read || is_atomic(operation);
}

struct Endpoint {
  u32 lid = 0;
  u32 qpn = 0;
  bool operator==(const Endpoint&) const = default;
};

struct Request {
  enum class Extra : u8 { none, immediate, invalidate };

  u64 serial = 0;
  Endpoint source;
  Endpoint destination;
  u64 remote_address = 0;
  u64 swap_or_add = 0;
  u64 compare = 0;
  u32 remote_key = 0;
  u32 message_size = 0;
  u32 offset = 0;
  u32 size = 0;
  u32 immediate = 0;  // or the key to invalidate
  u32 qkey = 0;
  Service service = Service::reliable;
  Operation operation = Operation::send;
  Extra extra = Extra::none;
  u8 solicited = 0;
  u8 service_level = 0;
  u8 has_grh = 0;
  std::array<u8, kGrhSize> grh{};

  [[nodiscard]] bool is_last() const { return offset + size == message_size; }
};

enum class Verdict : u8 {
  accepted,
  no_receive,
  page_fault,
  unreachable,
  invalid_request,
  access_error,
  operation_error,
};

struct Response {
  Verdict verdict = Verdict::accepted;
  u32 size = 0;       // bytes taken or returned, also when the rest must wait for a page
  u32 rnr_timer = 0;  // the responder's, in InfiniBand's code
};

}  // namespace mlx5_model
