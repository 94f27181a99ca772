// SPDX-License-Identifier: GPL-2.0
// The NIC copies one GPU buffer to another, and the GPU checks the result.
#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/queue_pair.hpp>

#include <iostream>

int main() try {
  const auto gpu = hmm_p2p::open_gpu();
  const hmm_p2p::buffer memory = gpu->allocate(2 << 20);
  const auto from = memory.bytes().first(1 << 20), to = memory.bytes().last(1 << 20);
  gpu->touch(memory.bytes());
  gpu->fill(from, 1);

  const hmm_p2p::device nic;
  const hmm_p2p::protection_domain pd(nic);
  const auto region = hmm_p2p::memory_region::on_demand(pd, memory.bytes());
  hmm_p2p::completion_queue cq(nic);
  hmm_p2p::rc_queue_pair writer(pd, cq, cq), target(pd, cq, cq);
  connect(writer, target);

  writer.post_write(region.local(from), region.remote(to));
  cq.next();
  gpu->flush_remote_writes();
  std::cout << (gpu->checksum(to) == gpu->checksum(from) ? "intact" : "corrupt") << '\n';
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
