# SPDX-License-Identifier: GPL-2.0
# The back end for AMD GPUs, on amdkfd's ioctls. It needs only the kernel's headers.
target_sources(hmm_p2p PRIVATE
  allocation.cpp backend.cpp context.cpp sdma_packets.cpp sdma_queue.cpp topology.cpp)
