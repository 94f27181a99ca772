// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <memory>
#include <vector>

#include "base/bits.hpp"
#include "device/fabric.hpp"

namespace mlx5_model {

// The counters of event and completion queues wrap at 24 bits.
inline constexpr u32 kIndexMask = 0xffffff;

// The guest memory of a queue: a list of pages by bus address.
class QueueBuffer {
 public:
  struct Layout {
    u64 size;
    u32 log_pages_of_4k;
    u32 offset_in_64ths;  // of the first page
  };

  QueueBuffer(Fabric& fabric, const Layout& layout, ConstBytes page_list);
  // `start` is the queue's offset in the first page.
  QueueBuffer(Fabric& fabric, unsigned page_shift, u64 start, std::vector<u64> pages)
      : fabric_(&fabric), page_shift_(page_shift), start_(start), pages_(std::move(pages)) {}

  // Holds an object for as long as the queue lives.
  void keep(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }

  [[nodiscard]] bool read(u64 offset, Bytes to) const;
  // Writes an entry whose last byte hands it to the driver.
  void publish(u64 offset, ConstBytes entry) const;

 private:
  [[nodiscard]] u64 address_of(u64 offset) const;
  [[nodiscard]] u64 room_in_page(u64 offset) const;

  Fabric* fabric_;
  unsigned page_shift_;
  u64 start_;
  std::vector<u64> pages_;
  std::vector<std::shared_ptr<const void>> kept_;
};

// Throws if the command has fewer.
[[nodiscard]] std::vector<u64> read_page_list(ConstBytes list, u64 count);

}  // namespace mlx5_model
