# SPDX-License-Identifier: GPL-2.0
# The back end for Intel's cards, on xe's ioctls. It needs only the kernel's headers.
include(CheckStructHasMember)
check_struct_has_member("struct drm_xe_gt" ip_ver_major drm/xe_drm.h HMM_P2P_HAVE_XE_HEADER)

target_sources(hmm_p2p PRIVATE batch.cpp render_nodes.cpp)
if(HMM_P2P_HAVE_XE_HEADER)
  target_sources(hmm_p2p PRIVATE address_space.cpp backend.cpp blitter.cpp card.cpp)
  target_compile_definitions(hmm_p2p PRIVATE HMM_P2P_XE_BACKEND)
else()
  message(STATUS "No xe back end: it needs <drm/xe_drm.h> of Linux 6.10 or later")
endif()
