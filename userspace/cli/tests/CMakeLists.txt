# SPDX-License-Identifier: GPL-2.0
add_executable(hmm-p2p-test-job job.cpp)
target_compile_options(hmm-p2p-test-job PRIVATE -O0)
target_link_libraries(hmm-p2p-test-job PRIVATE hmm_p2p_test_support)
