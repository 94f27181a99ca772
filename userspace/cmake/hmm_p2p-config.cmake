# SPDX-License-Identifier: GPL-2.0
# What find_package(hmm_p2p) reads. It defines the target hmm_p2p::hmm_p2p.
include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)
pkg_check_modules(VERBS QUIET IMPORTED_TARGET libibverbs libmlx5)
if(NOT VERBS_FOUND)
  set(hmm_p2p_FOUND FALSE)
  set(hmm_p2p_NOT_FOUND_MESSAGE "hmm_p2p needs libibverbs and libmlx5 (Debian: libibverbs-dev)")
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/hmm_p2p-targets.cmake")
