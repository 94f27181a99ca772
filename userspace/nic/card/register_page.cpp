// SPDX-License-Identifier: GPL-2.0
#include "card/register_page.hpp"

#include <endian.h>

#include "hca/hca.hpp"

namespace mlx5_model {

u64 RegisterPage::value_at(u64 offset) const {
  switch (static_cast<Register>(offset)) {
    case Register::magic:
      return kRegisterMagic;
    case Register::version:
      return kRegisterVersion;
    case Register::inject:
      return injected_;
    case Register::key_select:
      return selected_key_;
    case Register::key_flags:
      return hca_.keys.describe(selected_key_).flags;
    case Register::key_children:
      return hca_.keys.describe(selected_key_).children;
    case Register::key_ats_children:
      return hca_.keys.describe(selected_key_).ats_children;
    case Register::queues_writes:
      return hca_.peer_writes.may_be_queued() ? 1 : 0;
    case Register::land_writes:
      hca_.peer_writes.land();
      return 0;
    default:
      const u64 index = (offset - static_cast<u64>(Register::first_counter)) / sizeof(u64);
      return index < kCounterNames.size() ? hca_.counters[static_cast<Counter>(index)] : 0;
  }
}

void RegisterPage::read(u64 offset, Bytes to) const {
  const u64 skip = offset % sizeof(u64);
  const u64 value = htole64(value_at(offset - skip));
  copy_bytes(to, bytes_of(value).subspan(skip));
}

void RegisterPage::write(u64 offset, ConstBytes from) {
  u64 value = 0;
  copy_bytes(writable_bytes_of(value), from);
  value = le64toh(value);
  if (static_cast<Register>(offset) == Register::inject) inject(value);
  if (static_cast<Register>(offset) == Register::key_select)
    selected_key_ = static_cast<u32>(value);
}

void RegisterPage::inject(u64 faults) {
  injected_ = faults;
  hca_.fabric.inject({.drop_writes = (faults & kDropPeerWrites) != 0,
                      .fail_reads = (faults & kFailPeerReads) != 0});
  hca_.page_faults.inject(faults);
}

}  // namespace mlx5_model
