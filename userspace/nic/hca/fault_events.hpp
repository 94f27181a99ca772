// SPDX-License-Identifier: GPL-2.0
// How the card words a page fault, in each scheme.
#pragma once

#include <vector>

#include "hca/event_queue.hpp"
#include "hca/page_fault.hpp"

namespace mlx5_model {

// The last event is the one that the driver answers. `injected` takes Inject bits.
[[nodiscard]] std::vector<Event> describe_fault(Hca& hca, const PageFault& fault, u64 token,
                                                u64 injected);

}  // namespace mlx5_model
