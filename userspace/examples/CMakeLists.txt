# SPDX-License-Identifier: GPL-2.0
add_executable(hmm-p2p-loopback loopback/loopback.cpp)
target_link_libraries(hmm-p2p-loopback PRIVATE hmm_p2p::hmm_p2p)

find_package(PkgConfig REQUIRED)
pkg_check_modules(MPI_AND_UCX IMPORTED_TARGET ompi-c ucx)
if(MPI_AND_UCX_FOUND)
  add_executable(hmm-p2p-exchange exchange/main.cpp exchange/ucp_link.cpp)
  target_compile_definitions(hmm-p2p-exchange PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(hmm-p2p-exchange PRIVATE hmm_p2p::hmm_p2p PkgConfig::MPI_AND_UCX)
endif()
