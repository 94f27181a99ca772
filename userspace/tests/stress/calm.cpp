// SPDX-License-Identifier: GPL-2.0
#include "calm.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/residency.hpp>

#include "support/lab.hpp"
#include "support/system.hpp"

#include <sys/mman.h>

namespace hmm_p2p::test {
namespace {

constexpr std::size_t calm_cells = 8;
constexpr std::size_t calm_size = calm_cells * (std::size_t{28} << 10);

void require_on_a_gpu(const_byte_span bytes, const char* which) {
  const residency pages = residency_of(bytes);
  if (pages.device != pages.pages()) throw error(EXDEV, std::string(which) + " has migrated");
}

}  // namespace

calm_traffic::calm_traffic(const adapter& nic, gpu& reachable, std::uint64_t seed)
    : reachable_(reachable),
      unreachable_(open_gpu(windowless_gpu)),
      memory_(calm_size, calm_cells, folio_size::small),
      load_(nic, memory_, region_kind::explicit_odp, seed) {
  load_.never_prefetch();
  advise(memory_.bytes(), MADV_DONTFORK);
  const auto page_of = [&](const std::byte* at) {
    return static_cast<std::size_t>(at - memory_.bytes().data()) / page_size();
  };
  const std::span<const cell> cells = memory_.cells();
  for (std::size_t i = 0; i + 1 < cells.size(); ++i) {
    const std::size_t first = page_of(&cells[i].messages.back()) + 1;
    const std::size_t count = page_of(cells[i + 1].messages.data()) - first;
    gaps_.push_back(memory_.bytes().subspan(first * page_size(), count * page_size()));
    unreachable_->migrate(gaps_.back());
  }
  for (const cell& each : cells) reachable.migrate(each.messages);
}

void calm_traffic::check_and_invalidate() {
  for (const byte_span gap : gaps_) require_on_a_gpu(gap, "a page that the NIC never demanded");
  if (has_route()) {
    for (const cell& each : memory_.cells()) {
      require_on_a_gpu(each.messages, "a page that the NIC could reach");
    }
  }
  protect(memory_.bytes(), PROT_READ);
  protect(memory_.bytes(), PROT_READ | PROT_WRITE);
}

void calm_traffic::verify() {
  check_and_invalidate();
  for (const cell& each : memory_.cells()) memory_.verify_with(reachable_, each.messages);
  memory_.verify_with_cpu(memory_.bytes());
}

}  // namespace hmm_p2p::test
