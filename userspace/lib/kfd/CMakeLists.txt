# SPDX-License-Identifier: GPL-2.0
# The back end for AMD GPUs, on amdkfd's ioctls. It needs only the kernel's headers.
include(CheckSymbolExists)
check_symbol_exists(AMDKFD_IOC_EXPORT_DMABUF linux/kfd_ioctl.h HMM_P2P_HAVE_KFD_HEADER)

target_sources(hmm_p2p PRIVATE sdma_packets.cpp topology.cpp)
if(HMM_P2P_HAVE_KFD_HEADER)
  target_sources(hmm_p2p PRIVATE allocation.cpp backend.cpp context.cpp sdma_queue.cpp)
  target_compile_definitions(hmm_p2p PRIVATE HMM_P2P_KFD_BACKEND)
else()
  message(STATUS "No KFD back end: it needs <linux/kfd_ioctl.h> and <drm/drm.h> of Linux 6.4 or later")
endif()
