// SPDX-License-Identifier: GPL-2.0
#include "ethernet/packet_headers.hpp"

#include <net/ethernet.h>
#include <netinet/in.h>

#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

static_assert(sizeof(PacketHeaders) == IFC_BYTES(fte_match_set_lyr_2_4));

#define MATCH(field) IFC(fte_match_set_lyr_2_4, field)

struct Copy {
  Field to;
  Field from;
};

constexpr Field kEtherType = bytes_at(0, 2);
constexpr std::size_t kAddressesSize = 2 * ETH_ALEN;
constexpr std::size_t kVlanTagSize = 4;
constexpr std::size_t kIpv6HeaderSize = 40;
constexpr Field kIpv4HeaderWords = {4, 4};
constexpr Field kIpv4FragmentOffset = {51, 13};
constexpr Field kIpv6FragmentOffset = {16, 13};
constexpr Field kExtensionNextHeader = bytes_at(0, 1);
constexpr Field kExtensionFurtherUnits = bytes_at(1, 1);
constexpr std::size_t kExtensionUnit = 8;

constexpr auto kFromEthernet = std::to_array<Copy>({
    {MATCH(dmac_47_16), bytes_at(0, 4)},
    {MATCH(dmac_15_0), bytes_at(4, 2)},
    {MATCH(smac_47_16), bytes_at(6, 4)},
    {MATCH(smac_15_0), bytes_at(10, 2)},
});

constexpr auto kFromVlanTag = std::to_array<Copy>({
    {MATCH(first_prio), {16, 3}},
    {MATCH(first_cfi), {19, 1}},
    {MATCH(first_vid), {20, 12}},
});

constexpr auto kFromIpv4 = std::to_array<Copy>({
    {MATCH(ip_dscp), {8, 6}},
    {MATCH(ip_ecn), {14, 2}},
    {MATCH(ip_protocol), bytes_at(9, 1)},
    {MATCH(src_ipv4_src_ipv6.ipv4_layout.ipv4), bytes_at(12, 4)},
    {MATCH(dst_ipv4_dst_ipv6.ipv4_layout.ipv4), bytes_at(16, 4)},
});

constexpr auto kFromIpv6 = std::to_array<Copy>({
    {MATCH(ip_dscp), {4, 6}},
    {MATCH(ip_ecn), {10, 2}},
    {MATCH(ip_protocol), bytes_at(6, 1)},
    {MATCH(src_ipv4_src_ipv6), bytes_at(8, 16)},
    {MATCH(dst_ipv4_dst_ipv6), bytes_at(24, 16)},
});

constexpr auto kFromUdp =
    std::to_array<Copy>({{MATCH(udp_sport), bytes_at(0, 2)}, {MATCH(udp_dport), bytes_at(2, 2)}});

constexpr auto kFromTcp =
    std::to_array<Copy>({{MATCH(tcp_sport), bytes_at(0, 2)}, {MATCH(tcp_dport), bytes_at(2, 2)}});

void copy_fields(PacketHeaders& headers, ConstBytes header, std::span<const Copy> copies) {
  for (const auto& [to, from] : copies) {
    if (to.width > 64) {
      copy_bytes(part(headers, to), part(header, from));
    } else {
      put(headers, to, get<u64>(header, from));
    }
  }
}

bool is_vlan_tag(ConstBytes rest) {
  return get(rest, kEtherType) == ETH_P_8021Q || get(rest, kEtherType) == ETH_P_8021AD;
}

// What an IP packet carries. A fragment other than the first does not start with a header.
struct IpPayload {
  ConstBytes bytes;
  bool is_later_fragment = false;
};

IpPayload parse_ipv4(PacketHeaders& headers, ConstBytes packet) {
  copy_fields(headers, packet, kFromIpv4);
  return {tail(packet, get(packet, kIpv4HeaderWords) * sizeof(u32)),
          get(packet, kIpv4FragmentOffset) != 0};
}

IpPayload parse_ipv6(PacketHeaders& headers, ConstBytes packet) {
  copy_fields(headers, packet, kFromIpv6);
  IpPayload payload{tail(packet, kIpv6HeaderSize)};
  while (!payload.bytes.empty() && !payload.is_later_fragment) {
    const u32 kind = get(headers, MATCH(ip_protocol));
    std::size_t units = 1;
    if (kind == IPPROTO_FRAGMENT) {
      payload.is_later_fragment = get(payload.bytes, kIpv6FragmentOffset) != 0;
    } else if (kind == IPPROTO_HOPOPTS || kind == IPPROTO_ROUTING || kind == IPPROTO_DSTOPTS) {
      units += get(payload.bytes, kExtensionFurtherUnits);
    } else {
      break;
    }
    put(headers, MATCH(ip_protocol), get(payload.bytes, kExtensionNextHeader));
    payload.bytes = tail(payload.bytes, units * kExtensionUnit);
  }
  return payload;
}

// The match has fields for two VLAN tags, of which the "first" is the outer one.
IpPayload parse_up_to_ip(PacketHeaders& headers, ConstBytes packet) {
  copy_fields(headers, packet, kFromEthernet);
  ConstBytes rest = tail(packet, kAddressesSize);
  if (is_vlan_tag(rest)) {
    put(headers, MATCH(cvlan_tag), get(rest, kEtherType) == ETH_P_8021Q);
    copy_fields(headers, rest, kFromVlanTag);
    rest = tail(rest, kVlanTagSize);
  }
  if (is_vlan_tag(rest)) rest = tail(rest, kVlanTagSize);
  const u32 type = get(rest, kEtherType);
  put(headers, MATCH(ethertype), type);
  rest = tail(rest, kEtherType.end_byte());
  if (type == ETHERTYPE_IP) return parse_ipv4(headers, rest);
  if (type == ETHERTYPE_IPV6) return parse_ipv6(headers, rest);
  return {};
}

}  // namespace

PacketHeaders parse_headers(ConstBytes packet) {
  PacketHeaders headers{};
  const IpPayload payload = parse_up_to_ip(headers, packet);
  if (payload.is_later_fragment) return headers;
  const u32 protocol = get(headers, MATCH(ip_protocol));
  if (protocol == IPPROTO_UDP) copy_fields(headers, payload.bytes, kFromUdp);
  if (protocol == IPPROTO_TCP) copy_fields(headers, payload.bytes, kFromTcp);
  return headers;
}

bool is_later_fragment(ConstBytes packet) {
  PacketHeaders headers{};
  return parse_up_to_ip(headers, packet).is_later_fragment;
}

bool can_match_on(const PacketHeaders& mask) {
  PacketHeaders rest = mask;
  const PacketHeaders zeros{};
  for (const std::span<const Copy> copies : {std::span<const Copy>(kFromEthernet),
                                             {kFromVlanTag},
                                             {kFromIpv6},
                                             {kFromUdp},
                                             {kFromTcp}}) {
    copy_fields(rest, zeros, copies);
  }
  put(rest, MATCH(cvlan_tag), 0);
  put(rest, MATCH(ethertype), 0);
  return rest == zeros;
}

}  // namespace mlx5_model
