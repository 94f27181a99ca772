# SPDX-License-Identifier: GPL-2.0

# hmm-p2p finds the preloaded library from its own place, in the build tree as when installed.
set(preload_directory "${CMAKE_INSTALL_LIBDIR}/hmm-p2p")
file(RELATIVE_PATH preload_from_bindir "${CMAKE_INSTALL_FULL_BINDIR}"
     "${CMAKE_INSTALL_FULL_LIBDIR}/hmm-p2p")

add_library(hmm-p2p-run STATIC gpu_report.cpp settings.cpp touch_rate.cpp toucher.cpp)
target_link_libraries(hmm-p2p-run PUBLIC hmm_p2p::hmm_p2p Threads::Threads)
target_compile_definitions(hmm-p2p-run PRIVATE
  HMM_P2P_PRELOAD_FROM_BINDIR="${preload_from_bindir}/libhmm-p2p-preload.so")

add_library(hmm-p2p-preload MODULE
  preload/asked_regions.cpp preload/gpu_regions.cpp preload/inline_sends.cpp preload/interpose.cpp
  preload/mappings.cpp preload/move_plan.cpp preload/notices.cpp preload/registration.cpp
  preload/session.cpp preload/unreliable.cpp)
target_link_libraries(hmm-p2p-preload PRIVATE hmm-p2p-run ${CMAKE_DL_LIBS})
target_link_options(hmm-p2p-preload PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map")
set_target_properties(hmm-p2p-preload PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${preload_from_bindir}")
install(TARGETS hmm-p2p-preload LIBRARY DESTINATION "${preload_directory}")

target_sources(hmm-p2p PRIVATE command.cpp program.cpp)
target_link_libraries(hmm-p2p PRIVATE hmm-p2p-run)
add_dependencies(hmm-p2p hmm-p2p-preload)
