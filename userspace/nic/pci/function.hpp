// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "hca/device_bar.hpp"
#include "hca/hca.hpp"
#include "pci/config_space.hpp"
#include "pci/fabric.hpp"
#include "pci/interrupts.hpp"
#include "pci/register_page.hpp"

namespace mlx5_model {

// The whole card, as one PCI function. Regions are numbered as VFIO does.
class Function {
 public:
  explicit Function(const Settings& settings);

  [[nodiscard]] static u64 region_size(u32 region);
  // `to` comes zeroed.
  void read(u32 region, u64 offset, Bytes to);
  void write(u32 region, u64 offset, ConstBytes from);
  void reset();

  [[nodiscard]] const Counters& counters() const { return counters_; }
  [[nodiscard]] Fabric& fabric() { return fabric_; }
  [[nodiscard]] Interrupts& interrupts() { return interrupts_; }
  [[nodiscard]] Hca& hca() { return hca_; }

 private:
  Counters counters_;
  Fabric fabric_;
  Interrupts interrupts_;
  Hca hca_;
  ConfigSpace config_;
  DeviceBar device_bar_;
  RegisterPage register_page_;
};

}  // namespace mlx5_model
