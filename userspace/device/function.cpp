// SPDX-License-Identifier: GPL-2.0
#include "device/function.hpp"

#include <linux/vfio.h>

namespace pci_model {

Function::Function(const Description& description, PeerRoute route,
                   const std::vector<std::string>& peer_paths)
    : bars_(description.bars),
      config_(description),
      fabric_(route, peer_paths),
      interrupts_(description.msix.vectors) {}

u64 Function::region_size(u32 region) const {
  if (region == VFIO_PCI_CONFIG_REGION_INDEX) return ConfigSpace::kSize;
  const auto bar = std::ranges::find(bars_, region, &Description::Bar::index);
  return bar != bars_.end() ? bar->size : 0;
}

void Function::read(u32 region, u64 offset, Bytes to) {
  if (region == VFIO_PCI_CONFIG_REGION_INDEX) {
    config_.read(offset, to);
  } else if (region_size(region) != 0) {
    read_bar(region, offset, to);
  }
}

void Function::write(u32 region, u64 offset, ConstBytes from) {
  if (region == VFIO_PCI_CONFIG_REGION_INDEX) {
    config_.write(offset, from);
  } else if (region_size(region) != 0) {
    write_bar(region, offset, from);
  }
}

}  // namespace pci_model
