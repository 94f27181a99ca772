# SPDX-License-Identifier: GPL-2.0
add_library(hmm-p2p-support STATIC
  accelerator.cpp channel.cpp files.cpp interrupt.cpp json_input.cpp size.cpp table.cpp text.cpp)
target_link_libraries(hmm-p2p-support PUBLIC hmm_p2p::hmm_p2p nlohmann_json::nlohmann_json)

if(HMM_P2P_TESTS)
  add_cli_tests(support hmm-p2p-support tests/support_test.cpp)
endif()
