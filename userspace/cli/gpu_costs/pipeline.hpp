// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "runtime.hpp"

namespace hmm_p2p::gpu_costs {

/// Copies from VRAM to VRAM through a ring of pinned chunks. A chunk goes up the link while later
/// ones come down, as when a sender's and a receiver's staging overlap.
class pipeline {
 public:
  explicit pipeline(std::size_t chunk_size);

  void copy(byte_span to, const_byte_span from);
  /// One large copy in each direction, at the same time. `to` gets the content of `pinned_from`.
  void copy_both_ways(byte_span pinned_to, const_byte_span from, byte_span to,
                      const_byte_span pinned_from);

 private:
  using event = GPU_API(Event_t);
  template <typename Handle>
  using owned = std::unique_ptr<std::remove_pointer_t<Handle>, cuda::status (*)(Handle)>;

  struct slot {
    buffer chunk;
    owned<event> filled;
    owned<event> drained;
  };

  static owned<cuda::stream> make_stream();
  static owned<event> make_event();

  owned<cuda::stream> to_ram_ = make_stream();
  owned<cuda::stream> to_gpu_ = make_stream();
  std::vector<slot> ring_;
};

}  // namespace hmm_p2p::gpu_costs
