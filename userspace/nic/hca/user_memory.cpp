// SPDX-License-Identifier: GPL-2.0
#include "hca/user_memory.hpp"

#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

constexpr u64 kRecordSize = 8;

const std::shared_ptr<UserMemory>& hold_umem(Hca& hca, u32 number, u32 owner) {
  const std::shared_ptr<UserMemory>& memory = hca.umems.hold(number);
  require(memory->owner() == owner, "another context's umem", CommandStatus::bad_resource);
  return memory;
}

}  // namespace

u32 owner_of(ConstBytes command) { return get(command, IFC(create_umem_in, uid)); }

UserMemory::UserMemory(u32 /*number*/, ConstBytes command)
    : owner_(owner_of(command)),
      page_shift_(kPageShift + get(command, IFC(create_umem_in, umem.log_page_size))),
      start_(get(command, IFC(create_umem_in, umem.page_offset))),
      pages_(read_page_list(tail(command, IFC(create_umem_in, umem.mtt)),
                            get<u64>(command, IFC(create_umem_in, umem.num_of_mtt)))) {
  require(!pages_.empty() && start_ >> page_shift_ == 0, "the umem starts beyond its first page");
}

void UserMemory::require_inside(u64 offset, u64 size) const {
  const u64 length = (u64{pages_.size()} << page_shift_) - start_;
  require(offset <= length && size <= length - offset, "beyond the umem");
}

QueueBuffer UserMemory::buffer_at(Fabric& fabric, u64 offset, u64 size) const {
  require_inside(offset, size);
  const u64 first = (start_ + offset) >> page_shift_;
  const u64 end = divide_up(start_ + offset + size, u64{1} << page_shift_);
  const auto pages = std::span(pages_).subspan(first, end - first);
  return {
      fabric, page_shift_, (start_ + offset) & low_bits(page_shift_), {pages.begin(), pages.end()}};
}

u64 UserMemory::address_of(u64 offset, u64 size) const {
  require_inside(offset, size);
  require((start_ + offset) % size == 0, "misaligned in the umem");
  return pages_[(start_ + offset) >> page_shift_] + ((start_ + offset) & low_bits(page_shift_));
}

QueueMemory locate_queue(Hca& hca, const QueuePlace& place) {
  std::shared_ptr<UserMemory> of_buffer;
  if (place.buffer_in_umem && place.layout.size != 0) {
    of_buffer = hold_umem(hca, place.buffer_umem, place.owner);
  }
  QueueMemory memory{of_buffer
                         ? of_buffer->buffer_at(hca.fabric, place.buffer_offset, place.layout.size)
                         : QueueBuffer(hca.fabric, place.layout, place.page_list),
                     place.record};
  memory.buffer.keep(of_buffer);
  if (place.record_in_umem) {
    const std::shared_ptr<UserMemory>& of_record = hold_umem(hca, place.record_umem, place.owner);
    memory.record = of_record->address_of(place.record, kRecordSize);
    memory.buffer.keep(of_record);
  }
  return memory;
}

}  // namespace mlx5_model
