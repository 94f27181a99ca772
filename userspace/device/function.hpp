// SPDX-License-Identifier: GPL-2.0
// One PCI function. A model derives from it, describes its config space, and supplies what lies
// behind its BARs. One thread calls it all, so an access never meets a turn of run() half way.
#pragma once

#include "device/clock.hpp"
#include "device/config_space.hpp"
#include "device/fabric.hpp"
#include "device/interrupts.hpp"

namespace pci_model {

class Function {
 public:
  Function(const Description& description, PeerRoute route,
           const std::vector<std::string>& peer_paths);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  virtual ~Function() = default;

  // Regions are numbered as VFIO does, the BARs first. One that does not exist has size 0.
  [[nodiscard]] u64 region_size(u32 region) const;
  // The file that is a BAR's memory, which QEMU then maps into the guest. Negative for none.
  [[nodiscard]] virtual int region_file(u32 /*region*/) const { return -1; }
  // The caller keeps an access inside its region. `to` comes zeroed.
  void read(u32 region, u64 offset, Bytes to);
  void write(u32 region, u64 offset, ConstBytes from);

  // Config space, the DMA maps and the interrupts' connections outlast a reset.
  virtual void reset() = 0;

  // A model reads no clock to decide what is due, so that its tests can choose the time.
  virtual void set_time(Time now) = 0;
  // Does a bounded amount of the work that is due.
  virtual void run() = 0;
  // kNever when idle.
  [[nodiscard]] virtual Time next_run() const = 0;

  [[nodiscard]] Fabric& fabric() { return fabric_; }
  [[nodiscard]] Interrupts& interrupts() { return interrupts_; }

 private:
  // Called only for a BAR of the description.
  virtual void read_bar(u32 bar, u64 offset, Bytes to) = 0;
  virtual void write_bar(u32 bar, u64 offset, ConstBytes from) = 0;

  std::vector<Description::Bar> bars_;
  ConfigSpace config_;
  Fabric fabric_;
  Interrupts interrupts_;
};

}  // namespace pci_model
