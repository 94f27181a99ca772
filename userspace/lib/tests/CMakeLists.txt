# SPDX-License-Identifier: GPL-2.0
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The parts of the GPU back ends that need no GPU.
add_executable(hmm-p2p-backend-tests
  copy_engine_gpu_test.cpp
  gpu_choice_test.cpp
  ../kfd/tests/sdma_packets_test.cpp
  ../kfd/tests/topology_test.cpp
  ../xe/tests/xe_test.cpp
)
add_test(NAME backends COMMAND hmm-p2p-backend-tests)

# What every back end owes its callers. It needs a GPU, so CTest does not run it.
add_executable(hmm-p2p-conformance-tests conformance_test.cpp)

foreach(target hmm-p2p-backend-tests hmm-p2p-conformance-tests)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE hmm_p2p GTest::gtest_main)
endforeach()
