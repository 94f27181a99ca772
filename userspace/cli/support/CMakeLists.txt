# SPDX-License-Identifier: GPL-2.0
add_library(hmm-p2p-support STATIC
  accelerator.cpp channel.cpp files.cpp interrupt.cpp size.cpp table.cpp text.cpp)
target_link_libraries(hmm-p2p-support PUBLIC hmm_p2p::hmm_p2p)

if(HMM_P2P_TESTS)
  add_executable(hmm-p2p-support-tests tests/support_test.cpp)
  target_link_libraries(hmm-p2p-support-tests PRIVATE hmm-p2p-support GTest::gtest_main)
  target_compile_options(hmm-p2p-support-tests PRIVATE ${glue_options})
  add_test(NAME support COMMAND hmm-p2p-support-tests)
endif()
