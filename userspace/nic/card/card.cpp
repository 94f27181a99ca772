// SPDX-License-Identifier: GPL-2.0
#include "card/card.hpp"

namespace mlx5_model {
namespace {

constexpr u16 kMellanox = 0x15b3;
constexpr u16 kConnectX5 = 0x1017;
constexpr u16 kConnectX7 = 0x1021;
constexpr u16 kEthernetController = 0x0200;
constexpr u16 kInfiniBandController = 0x0207;

constexpr u32 kMsixTableOffset = 0x2000;
constexpr u32 kMsixPendingOffset = 0x3000;

bool wants_ethernet(const Settings& settings) { return !settings.capture.empty(); }

Description describe_card(const Settings& settings) {
  using Kind = Description::Bar::Kind;
  return {
      .vendor = kMellanox,
      .device = settings.profile == Profile::connectx_7 ? kConnectX7 : kConnectX5,
      .subsystem_vendor = kSubsystemVendor,
      .subsystem_device = kSubsystemDevice,
      .device_class = wants_ethernet(settings) ? kEthernetController : kInfiniBandController,
      .bars = {{kDeviceBar, kDeviceBarSize, Kind::wide_prefetchable},
               {kRegisterBar, kRegisterPageSize, Kind::narrow}},
      .msix = {kInterruptVectors, kDeviceBar, kMsixTableOffset, kMsixPendingOffset},
  };
}

}  // namespace

Card::Card(const Settings& settings)
    : Function(describe_card(settings), settings.peer_route, settings.peers),
      counters_(fabric().counters()),
      hca_(settings, counters_, fabric(), interrupts()),
      ethernet_(wants_ethernet(settings) ? std::make_unique<EthernetPort>(
                                               hca_, Capture(settings.capture, settings.max_gap))
                                         : nullptr),
      device_bar_(hca_, ethernet_.get()),
      register_page_(hca_) {
  for (const std::string& path : settings.vfio_peers) fabric().add_vfio_peer(path);
}

void Card::read_bar(u32 bar, u64 offset, Bytes to) {
  if (bar == kDeviceBar) device_bar_.read(offset, to);
  if (bar == kRegisterBar) register_page_.read(offset, to);
}

void Card::write_bar(u32 bar, u64 offset, ConstBytes from) {
  if (bar == kDeviceBar) device_bar_.write(offset, from);
  if (bar == kRegisterBar) register_page_.write(offset, from);
}

void Card::reset() {
  if (ethernet_) ethernet_->reset();
  hca_.reset();
  register_page_.inject(kInjectNothing);
}

void Card::run() {
  hca_.run();
  if (ethernet_) ethernet_->run();
}

Time Card::next_run() const {
  return std::min(hca_.next_run(), ethernet_ ? ethernet_->next_run() : kNever);
}

}  // namespace mlx5_model
