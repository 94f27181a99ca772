// SPDX-License-Identifier: GPL-2.0
// Protection domains, memory keys and page faults.
#include "commands/command.hpp"
#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

void alloc_pd(const Command& command) {
  put(command.out, IFC(alloc_pd_out, pd), command.hca.pds.create());
}

void dealloc_pd(const Command& command) {
  command.hca.pds.destroy(get(command.in, IFC(dealloc_pd_in, pd)));
}

void create_mkey(const Command& command) {
  const ConstBytes context = part(command.in, IFC(create_mkey_in, memory_key_mkey_entry));
  require(!command.hca.hostility.is_on() || !get<bool>(context, IFC(mkc, ma_translation_mode)) ||
              get<MemoryKey::Mode>(context, IFC(mkc, access_mode_1_0)) < MemoryKey::Mode::indirect,
          "no ATS on an indirect key");
  put(command.out, IFC(create_mkey_out, mkey_index),
      command.hca.keys.create(command.hca.counters, command.in));
}

void destroy_mkey(const Command& command) {
  command.hca.keys.destroy(get(command.in, IFC(destroy_mkey_in, mkey_index)));
  command.hca.peer_writes.fence();
}

// The driver follows a faulting memory window to the regions under it with this.
void query_mkey(const Command& command) {
  const MemoryKey& key = command.hca.keys.at(get(command.in, IFC(query_mkey_in, mkey_index)));
  copy_bytes(part(command.out, IFC(query_mkey_out, memory_key_mkey_entry)), key.context());
  const Bytes entries = tail(command.out, IFC(query_mkey_out, bsf0_klm0_pas_mtt0_1));
  for (u64 i = 0; i < entries.size() / sizeof(u64); ++i) {
    put(entries, bytes_at(i * sizeof(u64), sizeof(u64)), key.table()[i]);
  }
}

void query_special_contexts(const Command& command) {
  put(command.out, IFC(query_special_contexts_out, null_mkey), kNullKey);
  put(command.out, IFC(query_special_contexts_out, terminate_scatter_list_mkey),
      kEndOfScatterListKey);
}

// The two schemes keep the error bit in one place.
void page_fault_resume(const Command& command) {
  const ConstBytes info = part(command.in, IFC(page_fault_resume_in, page_fault_info));
  const u64 token = command.hca.settings.fault_scheme == FaultScheme::memory
                        ? get<u64>(info, IFC(mem_page_fault_info, fault_token_47_32)) << 32 |
                              get(info, IFC(mem_page_fault_info, fault_token_31_0))
                        : get(info, IFC(trans_page_fault_info, fault_token));
  command.hca.page_faults.resume(token, get<bool>(info, IFC(trans_page_fault_info, error)));
}

constexpr std::array kMemoryHandlers = {
    HANDLER(PAGE_FAULT_RESUME, page_fault_resume_in, page_fault_resume),
    HANDLER(CREATE_MKEY, create_mkey_in, create_mkey),
    HANDLER(DESTROY_MKEY, destroy_mkey_in, destroy_mkey),
    HANDLER(QUERY_MKEY, query_mkey_in, query_mkey),
    HANDLER(ALLOC_PD, alloc_pd_in, alloc_pd),
    HANDLER(DEALLOC_PD, dealloc_pd_in, dealloc_pd),
    HANDLER(QUERY_SPECIAL_CONTEXTS, query_special_contexts_in, query_special_contexts),
};

}  // namespace

CommandHandlers memory_commands() { return kMemoryHandlers; }

}  // namespace mlx5_model
