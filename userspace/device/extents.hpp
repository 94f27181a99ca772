// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <vector>

#include "device/bytes.hpp"

namespace pci_model {

// Where a DMA ends up.
enum class Target : u8 {
  ram,
  peer,
  device,    // a buffer of the model's own
  stray,     // nothing answers at the address
  unrouted,  // a peer to which there is no route
  injected,  // a peer, while a test has it fail
};

struct Extent {
  Target target;
  u8* host;  // null unless the target is memory
  u64 size;
  u64 bus_address;
};

// One side of a transfer, after translation and routing. Only Fabric follows the pointers, and no
// list is used after the model has returned to its event loop, where invalidations arrive.
class Extents {
 public:
  void clear() {
    extents_.clear();
    size_ = 0;
  }

  void append(const Extent& extent) {
    if (extent.size == 0) return;
    size_ += extent.size;
    if (!extents_.empty() && continues(extents_.back(), extent)) {
      extents_.back().size += extent.size;
    } else {
      extents_.push_back(extent);
    }
  }

  void truncate(u64 size) {
    while (size_ > size) {
      const u64 cut = std::min(size_ - size, extents_.back().size);
      size_ -= cut;
      extents_.back().size -= cut;
      if (extents_.back().size == 0) extents_.pop_back();
    }
  }

  void assign(Target target, Bytes buffer) {
    clear();
    append({target, buffer.data(), buffer.size(), 0});
  }

  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] std::span<const Extent> pieces() const { return extents_; }

 private:
  static bool continues(const Extent& last, const Extent& next) {
    return last.host != nullptr && last.target == next.target && last.host + last.size == next.host;
  }

  std::vector<Extent> extents_;
  u64 size_ = 0;
};

}  // namespace pci_model
