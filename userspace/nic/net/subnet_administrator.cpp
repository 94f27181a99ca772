// SPDX-License-Identifier: GPL-2.0
#include "net/subnet_administrator.hpp"

namespace mlx5_model {
namespace {

namespace mad {
constexpr Field kClass = bytes_at(1, 1);
constexpr Field kIsResponse = bit_at(3, 7);
constexpr Field kMethod = {3 * 8 + 1, 7};
constexpr Field kStatus = bytes_at(4, 2);
constexpr Field kAttribute = bytes_at(16, 2);
constexpr Field kComponentMask = bytes_at(48, 8);
constexpr std::size_t kRecord = 56;
constexpr u32 kAdministration = 0x03;

enum Method : u8 { get = 0x01, set = 0x02, remove = 0x15 };
enum Attribute : u16 { class_port_info = 0x01, path = 0x35, membership = 0x38 };
enum Status : u16 { ok = 0, unsupported = 0x000c, invalid = 0x0200, no_records = 0x0300 };
}  // namespace mad

// Each with the selector "exactly".
constexpr u8 kMtuOf4096 = 0x80 | 5;
constexpr u8 kRateOf100G = 0x80 | 16;
constexpr u8 kLifetimeOf1s = 0x80 | 18;

Gid gid_at(ConstBytes record, std::size_t offset) {
  Gid gid{};
  copy_bytes(gid, tail(record, offset));
  return gid;
}

mad::Status describe_class(Bytes record) {
  constexpr u8 kResponseTimeOf4s = 20;
  std::ranges::fill(record, 0);
  put(record, bytes_at(0, 1), 1);
  put(record, bytes_at(1, 1), 2);
  put(record, bytes_at(7, 1), kResponseTimeOf4s);
  return mad::ok;
}

mad::Status find_path(Bytes record,
                      const std::function<std::optional<u32>(const Gid&)>& find_port) {
  const std::optional<u32> destination = find_port(gid_at(record, 8));
  const std::optional<u32> source = find_port(gid_at(record, 24));
  if (!destination || !source) return mad::no_records;
  put(record, bytes_at(40, 2), *destination);
  put(record, bytes_at(42, 2), *source);
  put(record, bit_at(49, 7), 1);  // reversible
  put(record, bytes_at(50, 2), kDefaultPkey);
  put(record, bytes_at(54, 1), kMtuOf4096);
  put(record, bytes_at(55, 1), kRateOf100G);
  put(record, bytes_at(56, 1), kLifetimeOf1s);
  return mad::ok;
}

// Groups may share a LID, since ports deliver by GID.
mad::Status describe_group(Bytes record, u64 components) {
  constexpr u64 kHasQkey = 1 << 2;
  constexpr u32 kIpoibQkey = 0x0b1b;
  const Gid group = gid_at(record, 0);
  if (!is_multicast(group)) return mad::invalid;
  if ((components & kHasQkey) == 0) put(record, bytes_at(32, 4), kIpoibQkey);
  put(record, bytes_at(36, 2), kFirstMulticastLid + group.back());
  put(record, bytes_at(38, 1), kMtuOf4096);
  put(record, bytes_at(40, 2), kDefaultPkey);
  put(record, bytes_at(42, 1), kRateOf100G);
  put(record, bytes_at(43, 1), kLifetimeOf1s);
  put(record, Field{48 * 8, 4}, group[1]);  // the scope
  return mad::ok;
}

}  // namespace

bool is_administration_request(const Mad& request) {
  return get(request, mad::kClass) == mad::kAdministration && !get<bool>(request, mad::kIsResponse);
}

Mad administer(const Mad& request, const std::function<std::optional<u32>(const Gid&)>& find_port) {
  Mad response = request;
  const Bytes record = tail(response, mad::kRecord);
  const u32 method = get(request, mad::kMethod);
  const u32 attribute = get(request, mad::kAttribute);
  mad::Status status = mad::unsupported;
  if (attribute == mad::class_port_info && method == mad::get) {
    status = describe_class(record);
  } else if (attribute == mad::path && method == mad::get) {
    status = find_path(record, find_port);
  } else if (attribute == mad::membership && (method == mad::set || method == mad::remove)) {
    status = describe_group(record, get<u64>(request, mad::kComponentMask));
  }
  put(response, mad::kIsResponse, 1);
  put(response, mad::kMethod, method == mad::set ? u32{mad::get} : method);
  put(response, mad::kStatus, status);
  return response;
}

}  // namespace mlx5_model
