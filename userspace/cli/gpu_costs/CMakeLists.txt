# SPDX-License-Identifier: GPL-2.0
if(NOT TARGET hmm_p2p_gpu_runtime)
  return()
endif()

add_library(hmm-p2p-gpu-costs STATIC measure.cpp pipeline.cpp)
target_link_libraries(hmm-p2p-gpu-costs PUBLIC hmm-p2p-support PRIVATE hmm_p2p_gpu_runtime)

target_sources(hmm-p2p PRIVATE command.cpp)
target_link_libraries(hmm-p2p PRIVATE hmm-p2p-gpu-costs nlohmann_json::nlohmann_json)
install(FILES hmm-p2p-gpu-costs.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

if(HMM_P2P_TESTS)
  add_cli_tests(gpu-costs hmm-p2p-gpu-costs tests/usage_test.cpp)
  target_compile_definitions(hmm-p2p-gpu-costs-tests PRIVATE HMM_P2P="$<TARGET_FILE:hmm-p2p>")
endif()
