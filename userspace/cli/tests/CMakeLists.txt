# SPDX-License-Identifier: GPL-2.0
add_executable(hmm-p2p-bench-tests bench_test.cpp)
target_link_libraries(hmm-p2p-bench-tests PRIVATE hmm-p2p-bench GTest::gtest_main)
target_compile_options(hmm-p2p-bench-tests PRIVATE ${glue_options})
add_test(NAME bench COMMAND hmm-p2p-bench-tests)
