// SPDX-License-Identifier: GPL-2.0
#include "hca/queue_buffer.hpp"

#include "hca/command_error.hpp"

namespace mlx5_model {

QueueBuffer::QueueBuffer(Fabric& fabric, const Layout& layout, ConstBytes page_list)
    : fabric_(&fabric),
      page_shift_(kPageShift + layout.log_pages_of_4k),
      start_((u64{1} << page_shift_) / 64 * layout.offset_in_64ths),
      pages_(read_page_list(page_list, divide_up(start_ + layout.size, u64{1} << page_shift_))) {}

std::vector<u64> read_page_list(ConstBytes list, u64 count) {
  require(count <= list.size() / sizeof(u64), "too few pages", CommandStatus::bad_input_length);
  std::vector<u64> pages(count);
  for (u64 i = 0; i < count; ++i) {
    pages[i] = get<u64>(list, bytes_at(i * sizeof(u64), sizeof(u64))) & ~low_bits(kPageShift);
  }
  return pages;
}

u64 QueueBuffer::address_of(u64 offset) const {
  return pages_.at((start_ + offset) >> page_shift_) + ((start_ + offset) & low_bits(page_shift_));
}

u64 QueueBuffer::room_in_page(u64 offset) const {
  return (u64{1} << page_shift_) - ((start_ + offset) & low_bits(page_shift_));
}

bool QueueBuffer::read(u64 offset, Bytes to) const {
  while (!to.empty()) {
    const u64 size = std::min<u64>(to.size(), room_in_page(offset));
    if (!fabric_->read(address_of(offset), to.first(size))) return false;
    to = to.subspan(size);
    offset += size;
  }
  return true;
}

void QueueBuffer::publish(u64 offset, ConstBytes entry) const {
  for (ConstBytes body = entry.first(entry.size() - 1); !body.empty();) {
    const u64 size = std::min<u64>(body.size(), room_in_page(offset));
    fabric_->write(address_of(offset), body.first(size));
    body = body.subspan(size);
    offset += size;
  }
  fabric_->publish(address_of(offset), entry.back());
}

}  // namespace mlx5_model
