// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <sys/eventfd.h>

#include <vector>

#include "device/bytes.hpp"
#include "device/unique_fd.hpp"

namespace pci_model {

// MSI-X vectors. QEMU keeps the table and the masks, and gives the model an eventfd for each.
class Interrupts {
 public:
  explicit Interrupts(u32 vectors) : events_(vectors) {}

  [[nodiscard]] u32 vectors() const { return static_cast<u32>(events_.size()); }
  void connect(u32 vector, UniqueFd event) { events_.at(vector) = std::move(event); }
  void disconnect_all() { events_ = std::vector<UniqueFd>(vectors()); }

  void raise(u32 vector) const {
    if (vector < vectors() && events_[vector]) ::eventfd_write(events_[vector].get(), 1);
  }

 private:
  std::vector<UniqueFd> events_;
};

}  // namespace pci_model
