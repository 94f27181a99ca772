// SPDX-License-Identifier: GPL-2.0
#include "ethernet/link_layer.hpp"

#include <netinet/ether.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>

namespace mlx5_model {
namespace {

using MaybeFrame = std::optional<std::vector<u8>>;

MaybeFrame frame_around(ConstBytes payload, u32 type, ConstBytes source = {}) {
  if (type < ETH_P_802_3_MIN || payload.empty()) return std::nullopt;
  std::vector<u8> frame(ETH_HLEN + payload.size());
  copy_bytes(frame, ::ether_aton(kSuppliedAddress)->ether_addr_octet);
  if (source.size() == ETH_ALEN) copy_bytes(tail(frame, offsetof(ethhdr, h_source)), source);
  put(frame, bytes_at(offsetof(ethhdr, h_proto), 2), type);
  copy_bytes(tail(frame, ETH_HLEN), payload);
  return frame;
}

MaybeFrame from_ethernet(ConstBytes packet) { return std::vector(packet.begin(), packet.end()); }

MaybeFrame from_ip(ConstBytes packet) {
  const u32 version = get(packet, {0, 4});
  return frame_around(packet, version == 4 ? ETH_P_IP : version == 6 ? ETH_P_IPV6 : 0);
}

// The header is an address family, whose numbers and byte order depend on the system.
MaybeFrame from_loopback(ConstBytes packet) { return from_ip(tail(packet, sizeof(u32))); }

#define COOKED(header, field) bytes_at(offsetof(header, field), sizeof(header::field))

MaybeFrame from_cooked(ConstBytes packet) {
  const Field source =
      bytes_at(offsetof(sll_header, sll_addr), get(packet, COOKED(sll_header, sll_halen)));
  return frame_around(tail(packet, SLL_HDR_LEN), get(packet, COOKED(sll_header, sll_protocol)),
                      part(packet, source));
}

MaybeFrame from_cooked_v2(ConstBytes packet) {
  const Field source =
      bytes_at(offsetof(sll2_header, sll2_addr), get(packet, COOKED(sll2_header, sll2_halen)));
  return frame_around(tail(packet, SLL2_HDR_LEN), get(packet, COOKED(sll2_header, sll2_protocol)),
                      part(packet, source));
}

MakeFrame frame_maker(int type) {
  switch (type) {
    case DLT_EN10MB:
      return from_ethernet;
    case DLT_LINUX_SLL:
      return from_cooked;
    case DLT_LINUX_SLL2:
      return from_cooked_v2;
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
      return from_ip;
    case DLT_NULL:
    case DLT_LOOP:
      return from_loopback;
    default:
      return nullptr;
  }
}

}  // namespace

LinkLayer::LinkLayer(int type)
    : name(::pcap_datalink_val_to_description_or_dlt(type)),
      is_ethernet(type == DLT_EN10MB),
      make_frame(frame_maker(type)) {}

}  // namespace mlx5_model
