// SPDX-License-Identifier: GPL-2.0
#include "hca/memory_key.hpp"

#include "hca/command_error.hpp"
#include "hca/ifc.hpp"
#include "hca/limits.hpp"

namespace mlx5_model {
namespace {

static_assert(MemoryKey::kContextSize == IFC_BYTES(mkc));

constexpr u32 kAnyQp = 0xffffff;
constexpr u64 kWordsPerOctword = MemoryKey::kOctword / sizeof(u64);
constexpr u64 kOctwordsPerUpdate = 4;

struct MaskedField {
  unsigned bit;
  Field field;
};

constexpr auto kMaskedFields = std::to_array<MaskedField>({
    {0, IFC(mkc, len)},
    {0, IFC(mkc, length64)},
    {1, IFC(mkc, log_page_size)},
    {6, IFC(mkc, start_addr)},
    {7, IFC(mkc, pd)},
    {8, IFC(mkc, en_rinval)},
    {13, IFC(mkc, mkey_7_0)},
    {14, IFC(mkc, qpn)},
    {17, IFC(mkc, lr)},
    {18, IFC(mkc, lw)},
    {19, IFC(mkc, rr)},
    {20, IFC(mkc, rw)},
    {21, IFC(mkc, a)},
    {25, IFC(mkc, relaxed_ordering_write)},
    {29, IFC(mkc, free)},
    {47, IFC(mkc, relaxed_ordering_read)},
});

ConstBytes key_context_of(ConstBytes command) {
  return part(command, IFC(create_mkey_in, memory_key_mkey_entry));
}

// The driver pads its updates to 64 bytes, whatever size it asked for.
u64 capacity_of(ConstBytes context) {
  const u64 octwords = get(context, IFC(mkc, translations_octword_size));
  return divide_up(octwords, kOctwordsPerUpdate) * kOctwordsPerUpdate * kWordsPerOctword;
}

Field permission_for(Access access) {
  switch (access) {
    case Access::local_read:
      return IFC(mkc, lr);
    case Access::local_write:
      return IFC(mkc, lw);
    case Access::remote_read:
      return IFC(mkc, rr);
    case Access::remote_write:
      return IFC(mkc, rw);
    default:
      return IFC(mkc, a);
  }
}

}  // namespace

MemoryKey::MemoryKey(u32 index, Counters& counters, ConstBytes command)
    : counters_(counters), table_(capacity_of(key_context_of(command))), key_(index << 8) {
  copy_bytes(context_, key_context_of(command));
  require(get(context_, IFC(mkc, access_mode_4_2)) == 0, "unsupported access mode");
  require(!get<bool>(context_, IFC(mkc, bsf_en)), "no signature offload");
  decode();
  require(!get<bool>(command, IFC(create_mkey_in, mkey_umem_valid)), "no keys on a umem");
  require(mode_ != Mode::indirect || piece_count() <= u64{1} << kLogMaxKlmEntries,
          "too many KLM entries", CommandStatus::limit_exceeded);

  const ConstBytes entries = tail(command, IFC(create_mkey_in, klm_pas_mtt));
  const u64 octwords = get(command, IFC(create_mkey_in, translations_octword_actual_size));
  require(table_.fits(0, octwords * kWordsPerOctword), "more entries than the key holds");
  table_.store(0, entries.first(std::min<u64>(entries.size(), octwords * kOctword)));
  count(+1);
}

MemoryKey::~MemoryKey() { count(-1); }

void MemoryKey::decode() {
  key_ = (key_ & ~u32{0xff}) | get(context_, IFC(mkc, mkey_7_0));
  mode_ = get<Mode>(context_, IFC(mkc, access_mode_1_0));
  in_use_ = !get<bool>(context_, IFC(mkc, free));
  pd_ = get(context_, IFC(mkc, pd));
  start_ = get<u64>(context_, IFC(mkc, start_addr));
  page_shift_ = get(context_, IFC(mkc, log_page_size));
}

void MemoryKey::count(int change) {
  if (!in_use_) return;
  counters_[Counter::keys] += change;
  if ((flags() & kKeyAts) != 0) counters_[Counter::ats_keys] += change;
}

bool MemoryKey::is_usable_by(u32 qpn) const {
  const u32 owner = get(context_, IFC(mkc, qpn));
  return owner == kAnyQp || owner == qpn;
}

bool MemoryKey::allows_umr() const { return get<bool>(context_, IFC(mkc, umr_en)); }

bool MemoryKey::allows_remote_invalidation() const {
  return get<bool>(context_, IFC(mkc, en_rinval));
}

u64 MemoryKey::flags() const {
  u64 flags = 0;
  if (in_use_) flags |= kKeyInUse;
  if (get<bool>(context_, IFC(mkc, ma_translation_mode))) flags |= kKeyAts;
  if (get<bool>(context_, IFC(mkc, relaxed_ordering_write))) flags |= kKeyRelaxedWrite;
  if (get<bool>(context_, IFC(mkc, relaxed_ordering_read))) flags |= kKeyRelaxedRead;
  if (is_indirect()) flags |= kKeyIndirect;
  return flags;
}

bool MemoryKey::permits(const Accessor& accessor, Access access, u64 address, u64 size) const {
  if (!in_use_ || accessor.pd != pd_ || !is_usable_by(accessor.qpn) ||
      !get<bool>(context_, permission_for(access)) || address < start_ || size > ~address) {
    return false;
  }
  return get<bool>(context_, IFC(mkc, length64)) ||
         address - start_ + size <= get<u64>(context_, IFC(mkc, len));
}

MemoryKey::Piece MemoryKey::piece(u64 index) const {
  const u64 size_and_key = table_[index * kWordsPerOctword];
  return {static_cast<u32>(size_and_key >> 32), static_cast<u32>(size_and_key),
          table_[index * kWordsPerOctword + 1]};
}

void MemoryKey::modify(u64 mask, ConstBytes context) {
  count(-1);
  for (const auto& [bit, field] : kMaskedFields) {
    if ((mask >> bit & 1) != 0) copy_field(context_, context, field);
  }
  decode();
  count(+1);
}

void MemoryKey::invalidate() {
  count(-1);
  put(context_, IFC(mkc, free), 1);
  put(context_, IFC(mkc, qpn), kAnyQp);
  decode();
}

}  // namespace mlx5_model
