// SPDX-License-Identifier: GPL-2.0
#include "hca/send_wqe.hpp"

namespace mlx5_model {
namespace {

enum Opcode : u8 {
  kNop = 0x00,
  kSendWithInvalidate = 0x01,
  kWrite = 0x08,
  kWriteWithImmediate = 0x09,
  kSend = 0x0a,
  kSendWithImmediate = 0x0b,
  kRead = 0x10,
  kCompareSwap = 0x11,
  kFetchAdd = 0x12,
  kUmr = 0x25,
};

namespace control {
constexpr Field kOpcode = bytes_at(3, 1);
constexpr Field kSegmentCount = {7 * 8 + 2, 6};
constexpr Field kSignaled = bit_at(11, 3);
constexpr Field kSolicited = bit_at(11, 1);
constexpr Field kImmediate = bytes_at(12, 4);
}  // namespace control

namespace address_vector {
constexpr std::size_t kExtendedSize = 48;
constexpr Field kQkey = bytes_at(0, 4);
constexpr Field kExtended = bit_at(8, 7);
constexpr Field kQpn = bytes_at(9, 3);
constexpr Field kServiceLevel = {12 * 8 + 4, 4};
constexpr Field kLid = bytes_at(14, 2);
constexpr Field kTrafficClass = bytes_at(26, 1);
constexpr Field kHopLimit = bytes_at(27, 1);
constexpr Field kHasGrh = bit_at(28, 6);
constexpr Field kFlowLabel = {28 * 8 + 12, 20};
constexpr Field kGid = bytes_at(32, 16);
}  // namespace address_vector

namespace grh {
constexpr Field kVersion = {0, 4};
constexpr Field kTrafficClass = {4, 8};
constexpr Field kFlowLabel = {12, 20};
constexpr Field kNextHeader = bytes_at(6, 1);
constexpr Field kHopLimit = bytes_at(7, 1);
constexpr Field kDestination = bytes_at(24, 16);
constexpr u8 kIpVersion = 6;
constexpr u8 kInfiniBandTransport = 0x1b;
}  // namespace grh

namespace data {
constexpr Field kInline = bit_at(0, 7);
constexpr Field kInlineSize = {22, 10};
constexpr std::size_t kInlineHeaderSize = 4;
constexpr Field kSize = bytes_at(0, 4);
constexpr Field kKey = bytes_at(4, 4);
constexpr Field kAddress = bytes_at(8, 8);
}  // namespace data

constexpr Field kRemoteAddress = bytes_at(0, 8);
constexpr Field kRemoteKey = bytes_at(8, 4);
constexpr Field kSwapOrAdd = bytes_at(0, 8);
constexpr Field kCompare = bytes_at(8, 8);

// Cuts `size` bytes off the front; empty if there are too few.
Bytes take(Bytes& rest, std::size_t size) {
  if (rest.size() < size) return {};
  const Bytes front = rest.first(size);
  rest = rest.subspan(size);
  return front;
}

bool is_allowed(Service service, const Request& request) {
  if (service == Service::reliable) return true;
  if (request.extra == Request::Extra::invalidate) return false;
  return request.operation == Operation::send ||
         (service == Service::unreliable && request.operation == Operation::write);
}

}  // namespace

Segment parse_pointer(ConstBytes segment) {
  return {get<u64>(segment, data::kAddress), get(segment, data::kKey), get(segment, data::kSize)};
}

u32 SendWqe::block_count() const {
  return std::max<u32>(1, divide_up(get(raw_, control::kSegmentCount) * kSegmentSize, kBlockSize));
}

u8 SendWqe::opcode() const { return get<u8>(raw_, control::kOpcode); }

bool SendWqe::is_signaled() const { return get<bool>(raw_, control::kSignaled); }

Syndrome SendWqe::parse(Service service) {
  request = {};
  request.service = service;
  request.solicited = get<u8>(raw_, control::kSolicited);
  request.immediate = get(raw_, control::kImmediate);
  segments.clear();

  Bytes rest = Bytes(raw_).first(get(raw_, control::kSegmentCount) * kSegmentSize);
  if (take(rest, kSegmentSize).empty() || !decode_opcode()) return Syndrome::local_operation;
  umr = rest;
  if (kind != Kind::transfer) return Syndrome::none;

  if (!is_allowed(service, request) ||
      (service == Service::datagram && !parse_address_vector(rest)) ||
      !parse_remote_segments(rest)) {
    return Syndrome::local_operation;
  }
  return parse_data(rest);
}

bool SendWqe::decode_opcode() {
  const auto transfer = [this](Operation operation, Request::Extra extra = Request::Extra::none) {
    kind = Kind::transfer;
    request.operation = operation;
    request.extra = extra;
    return true;
  };
  switch (opcode()) {
    case kNop:
      kind = Kind::nothing;
      return true;
    case kUmr:
      kind = Kind::umr;
      return true;
    case kSend:
      return transfer(Operation::send);
    case kSendWithImmediate:
      return transfer(Operation::send, Request::Extra::immediate);
    case kSendWithInvalidate:
      return transfer(Operation::send, Request::Extra::invalidate);
    case kWrite:
      return transfer(Operation::write);
    case kWriteWithImmediate:
      return transfer(Operation::write, Request::Extra::immediate);
    case kRead:
      return transfer(Operation::read);
    case kCompareSwap:
      return transfer(Operation::compare_swap);
    case kFetchAdd:
      return transfer(Operation::fetch_add);
    default:
      return false;
  }
}

bool SendWqe::parse_address_vector(Bytes& rest) {
  namespace av = address_vector;
  const ConstBytes vector =
      take(rest, get<bool>(rest, av::kExtended) ? av::kExtendedSize : kSegmentSize);
  request.qkey = get(vector, av::kQkey);
  request.destination = {get(vector, av::kLid), get(vector, av::kQpn)};
  request.service_level = get<u8>(vector, av::kServiceLevel);
  request.has_grh = get<u8>(vector, av::kHasGrh);
  if (request.has_grh != 0) {
    put(request.grh, grh::kVersion, grh::kIpVersion);
    put(request.grh, grh::kTrafficClass, get(vector, av::kTrafficClass));
    put(request.grh, grh::kFlowLabel, get(vector, av::kFlowLabel));
    put(request.grh, grh::kNextHeader, grh::kInfiniBandTransport);
    put(request.grh, grh::kHopLimit, get(vector, av::kHopLimit));
    copy_bytes(part(request.grh, grh::kDestination), part(vector, av::kGid));
  }
  return !vector.empty();
}

bool SendWqe::parse_remote_segments(Bytes& rest) {
  if (request.operation == Operation::send) return true;
  const ConstBytes remote = take(rest, kSegmentSize);
  request.remote_address = get<u64>(remote, kRemoteAddress);
  request.remote_key = get(remote, kRemoteKey);
  if (!is_atomic(request.operation)) return !remote.empty();

  const ConstBytes operands = take(rest, kSegmentSize);
  request.swap_or_add = get<u64>(operands, kSwapOrAdd);
  request.compare = get<u64>(operands, kCompare);
  return !operands.empty();
}

Syndrome SendWqe::parse_data(Bytes rest) {
  u64 total = 0;
  while (!rest.empty()) {
    if (get<bool>(rest, data::kInline)) {
      const u32 size = get(rest, data::kInlineSize);
      const Bytes segment =
          take(rest, divide_up(data::kInlineHeaderSize + size, kSegmentSize) * kSegmentSize);
      if (segment.empty() || returns_data(request.operation)) return Syndrome::local_operation;
      segments.push_back({0, 0, size, &segment[data::kInlineHeaderSize]});
    } else {
      segments.push_back(parse_pointer(take(rest, kSegmentSize)));
      // A size of 0 stands for 2 GiB.
      if (segments.back().size == 0) return Syndrome::local_length;
    }
    total += segments.back().size;
  }
  const u64 limit = request.service == Service::datagram ? kPortMtu : u64{1} << kLogMaxMessage;
  if (total > limit || (is_atomic(request.operation) && total != kAtomicSize)) {
    return Syndrome::local_length;
  }
  request.message_size = static_cast<u32>(total);
  return Syndrome::none;
}

}  // namespace mlx5_model
