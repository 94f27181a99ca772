// SPDX-License-Identifier: GPL-2.0
#include "pci/function.hpp"

#include <linux/vfio.h>

namespace mlx5_model {

Function::Function(const Settings& settings)
    : fabric_(counters_, settings.peer_route, settings.peers),
      hca_(settings, counters_, fabric_, interrupts_),
      config_(hca_.ethernet != nullptr),
      device_bar_(hca_),
      register_page_(hca_) {}

u64 Function::region_size(u32 region) {
  switch (region) {
    case kDeviceBar:
      return kDeviceBarSize;
    case kRegisterBar:
      return kRegisterPageSize;
    case VFIO_PCI_CONFIG_REGION_INDEX:
      return ConfigSpace::kSize;
    default:
      return 0;
  }
}

void Function::read(u32 region, u64 offset, Bytes to) {
  if (region == kDeviceBar) device_bar_.read(offset, to);
  if (region == kRegisterBar) register_page_.read(offset, to);
  if (region == VFIO_PCI_CONFIG_REGION_INDEX) config_.read(offset, to);
}

void Function::write(u32 region, u64 offset, ConstBytes from) {
  if (region == kDeviceBar) device_bar_.write(offset, from);
  if (region == kRegisterBar) register_page_.write(offset, from);
  if (region == VFIO_PCI_CONFIG_REGION_INDEX) config_.write(offset, from);
}

void Function::reset() {
  hca_.reset();
  fabric_.set_injected(kInjectNothing);
}

}  // namespace mlx5_model
