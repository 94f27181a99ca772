// SPDX-License-Identifier: GPL-2.0
#include "pipeline.hpp"

#include <algorithm>

namespace hmm_p2p::gpu_costs {
namespace {

constexpr std::size_t ring_slots = 8;

void check(cuda::status result) { cuda::check(result, "copy through pinned chunks"); }

}  // namespace

pipeline::owned<cuda::stream> pipeline::make_stream() {
  cuda::stream made = nullptr;
  check(GPU_API(StreamCreateWithFlags)(&made, GPU_API(StreamNonBlocking)));
  return {made, GPU_API(StreamDestroy)};
}

pipeline::owned<pipeline::event> pipeline::make_event() {
  event made = nullptr;
  check(GPU_API(EventCreateWithFlags)(&made, GPU_API(EventDisableTiming)));
  return {made, GPU_API(EventDestroy)};
}

pipeline::pipeline(std::size_t chunk_size) {
  while (ring_.size() < ring_slots) {
    ring_.push_back({cuda::allocate_pinned(chunk_size), make_event(), make_event()});
  }
}

void pipeline::copy(byte_span to, const_byte_span from) {
  for (std::size_t index = 0; !from.empty(); ++index) {
    const slot& via = ring_[index % ring_.size()];
    const std::size_t size = std::min(from.size(), via.chunk.size());

    check(GPU_API(StreamWaitEvent)(to_ram_.get(), via.drained.get(), 0));
    check(GPU_API(MemcpyAsync)(via.chunk.data(), from.data(), size, GPU_API(MemcpyDeviceToHost),
                               to_ram_.get()));
    check(GPU_API(EventRecord)(via.filled.get(), to_ram_.get()));

    check(GPU_API(StreamWaitEvent)(to_gpu_.get(), via.filled.get(), 0));
    check(GPU_API(MemcpyAsync)(to.data(), via.chunk.data(), size, GPU_API(MemcpyHostToDevice),
                               to_gpu_.get()));
    check(GPU_API(EventRecord)(via.drained.get(), to_gpu_.get()));

    from = from.subspan(size);
    to = to.subspan(size);
  }
  check(GPU_API(StreamSynchronize)(to_gpu_.get()));
}

void pipeline::copy_both_ways(byte_span pinned_to, const_byte_span from, byte_span to,
                              const_byte_span pinned_from) {
  check(GPU_API(MemcpyAsync)(pinned_to.data(), from.data(), from.size(),
                             GPU_API(MemcpyDeviceToHost), to_ram_.get()));
  check(GPU_API(MemcpyAsync)(to.data(), pinned_from.data(), to.size(), GPU_API(MemcpyHostToDevice),
                             to_gpu_.get()));
  check(GPU_API(StreamSynchronize)(to_ram_.get()));
  check(GPU_API(StreamSynchronize)(to_gpu_.get()));
}

}  // namespace hmm_p2p::gpu_costs
