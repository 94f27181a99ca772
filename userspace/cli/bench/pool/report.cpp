// SPDX-License-Identifier: GPL-2.0
#include "bench/pool/report.hpp"

#include "bench/model/json_fields.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

namespace hmm_p2p::bench::pool {
namespace {

constexpr int format_version = 1;

struct figure {
  const char* key;
  const char* label;  ///< in the table, if it is there
  count value;
  bool is_size = false;
};

std::vector<figure> figures_of(const trial_counts& counts) {
  const pool_counts& of_pool = counts.of_pool;
  return {
      {"registrations", "registrations", of_pool.registrations},
      {"keys_sent", "keys sent", counts.keys_sent},
      {"blocks_backed", nullptr, counts.blocks_backed},
      {"blocks_moved", "blocks given a new address", counts.blocks_moved},
      {"peak_live_bytes", "live blocks, peak", counts.peak_live_bytes, true},
      {"peak_vram_bytes", "VRAM held, peak", counts.peak_vram_bytes, true},
      {"mean_live_bytes", "live blocks, mean", counts.mean_live_bytes, true},
      {"mean_vram_bytes", "VRAM held, mean", counts.mean_vram_bytes, true},
      {"peak_unused_vram_bytes", "VRAM held unused, peak", counts.peak_unused_vram_bytes, true},
      {"nic_faults", "NIC faults", counts.nic_faults},
      {"prefetches", "prefetches", of_pool.prefetches},
      {"peer_writes", nullptr, counts.peer_writes},
      {"peer_reads", nullptr, counts.peer_reads},
      {"transfers_in_ram", "transfers of blocks in RAM", counts.transfers_in_ram},
      {"payload_bytes_through_ram", "payload through RAM", counts.payload_bytes_through_ram, true},
      {"pages_migrated", "pages moved to RAM", of_pool.pages_migrated},
      {"pages_migrated_by_nic", nullptr, of_pool.pages_migrated_by_nic},
      {"wrong_bytes", "wrong bytes", counts.wrong_bytes},
  };
}

json text_or_null(const std::string& text) { return text.empty() ? json() : json(text); }

json json_of(const outcome& one) {
  json out{{"workload", name_of(one.work)},
           {"mode", name_of(one.way)},
           {"ran", one.counts.has_value()},
           {"reason", text_or_null(one.reason)},
           {"warning", text_or_null(fallback_warning(one))},
           {"reserved_bytes", one.reserved_bytes}};
  for (const figure& each : figures_of(one.counts.value_or(trial_counts{}))) {
    out[each.key] = one.counts ? or_null(each.value) : json();
  }
  return out;
}

std::string cell_of(const figure& shown) {
  return shown.is_size && shown.value ? rounded_size_text(*shown.value) : count_text(shown.value);
}

/// A column for each mode. Empty if the workload was not asked for.
std::string table_of(workload work, const std::vector<outcome>& outcomes) {
  table rows;
  std::string notes;
  for (const outcome& one : outcomes) {
    if (one.work != work) continue;
    if (rows.empty()) {
      rows.push_back({name_of(work) + ", " + rounded_size_text(one.reserved_bytes) + " reserved"});
    }
    rows.front().push_back(name_of(one.way));
    std::size_t row = 0;
    for (const figure& each : figures_of(one.counts.value_or(trial_counts{}))) {
      if (each.label == nullptr) continue;
      if (++row == rows.size()) rows.push_back({std::string("  ") + each.label});
      rows[row].push_back(one.counts ? cell_of(each) : "-");
    }
    const std::string note = one.counts ? fallback_warning(one)
                                        : (one.failed ? "failed: " : "cannot run: ") + one.reason;
    if (!note.empty()) notes += "  " + name_of(one.way) + " " + note + "\n";
  }
  return rows.empty() ? "" : "\n" + align(rows) + notes;
}

}  // namespace

std::string fallback_warning(const outcome& one) {
  if (!one.counts) return {};
  const trial_counts& counts = *one.counts;
  if (const count pages = counts.of_pool.pages_migrated_by_nic; pages > 0U) {
    return "FELL BACK TO RAM: the NIC could not reach " + count_text(pages) +
           " pages on the GPU, and migrated them; hmm-p2p doctor says why";
  }
  const bool used_ram = counts.transfers_in_ram > 0 || counts.payload_bytes_through_ram > 0U ||
                        counts.of_pool.pages_migrated > 0U;
  if (!used_ram || one.work == workload::oversubscribed) return {};
  return "FELL BACK TO RAM: blocks were in RAM although they fit in VRAM; another program may be "
         "using the GPU, or the NIC may not reach all of it";
}

std::string to_json_text(const report& all) {
  json results = json::array();
  for (const outcome& one : all.outcomes) results.push_back(json_of(one));
  const json out{{"version", format_version},
                 {"hmm_p2p", HMM_P2P_VERSION},
                 {"host", all.host},
                 {"emulated", all.host.emulated},
                 {"complete", all.complete},
                 {"pool",
                  {{"vram_bytes", all.given.vram_bytes},
                   {"block_bytes", all.given.block_bytes},
                   {"slab_bytes", all.given.slab_bytes},
                   {"compaction", all.given.compaction},
                   {"prefetch", all.given.prefetch},
                   {"seed", all.given.seed}}},
                 {"results", results}};
  return dump(out, 1) + "\n";
}

std::string to_table(const report& all) {
  std::string text = "Linux " + all.host.kernel + ", " + all.host.nic + ", " + all.host.gpu +
                     emulation_mark({all.host}) + "\n" + rounded_size_text(all.given.vram_bytes) +
                     " of VRAM, blocks of " + size_text(all.given.block_bytes) + ", slabs of " +
                     size_text(all.given.slab_bytes) + "\n";
  for (const workload work : every_workload) text += table_of(work, all.outcomes);
  return text;
}

}  // namespace hmm_p2p::bench::pool
