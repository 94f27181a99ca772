// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/odp_p2p_switch.hpp>
#include <hmm_p2p/receive_buffer.hpp>
#include <hmm_p2p/residency.hpp>

namespace hmm_p2p {
namespace {

std::string why_the_nic_took_pages(const memory_region& region) {
  const std::optional<odp_state> state = region.state();
  if (state && !state->p2p) return "its region is not opted in to the direct path";
  if (state) return "the NIC could not reach them on the GPU; hmm-p2p status says why";
  if (odp_p2p_enabled() == true) return "the NIC could not reach them on the GPU";
  return "the kernel or the NIC offers the region no direct path";
}

}  // namespace

void ready_receive_buffer(gpu& owner, const memory_region& region, byte_span bytes) {
  if (!region.is_on_demand()) {
    throw error(EINVAL, "only a buffer in an on-demand region can move to the GPU");
  }
  (void)region.remote(bytes);  // Throws for a span outside the region, before anything moves.

  owner.migrate(bytes);
  const residency taken = residency_of(bytes);
  // A prefetch without faults would leave unreachable pages for the first message to migrate.
  region.prefetch(bytes, prefetch_advice::write);
  const residency kept = residency_of(bytes);
  if (kept.device == kept.pages()) return;

  throw error(EXDEV, std::to_string(kept.pages() - kept.device) + " of " +
                         std::to_string(kept.pages()) + " pages of the buffer are in RAM: " +
                         (kept.device < taken.device ? why_the_nic_took_pages(region)
                                                     : owner.info().name + " did not take them"));
}

}  // namespace hmm_p2p
