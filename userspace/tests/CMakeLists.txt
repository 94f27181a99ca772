# SPDX-License-Identifier: GPL-2.0
find_package(Threads REQUIRED)

# A unity build parses the headers once for each batch, and they are most of the cost.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(hmm_p2p_test_support STATIC
  support/address_space.cpp
  support/background_call.cpp
  support/fault_trap.cpp
  support/hmm_test_device.cpp
  support/lab.cpp
  support/mirrored_buffer.cpp
  support/system.cpp
  support/traffic.cpp
)
target_include_directories(hmm_p2p_test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(hmm_p2p_test_support PUBLIC hmm_p2p::hmm_p2p Threads::Threads)

add_executable(hmm-p2p-library-tests ../lib/tests/library_test.cpp)
target_include_directories(hmm-p2p-library-tests PRIVATE "${PROJECT_SOURCE_DIR}/../kernel/testgpu")
target_link_libraries(hmm-p2p-library-tests PRIVATE hmm_p2p_test_support GTest::gtest_main)
add_test(NAME library COMMAND hmm-p2p-library-tests)

add_library(hmm_p2p_verbs_fixture OBJECT verbs/main.cpp verbs/fixture.cpp)
target_link_libraries(hmm_p2p_verbs_fixture PUBLIC hmm_p2p_test_support GTest::gtest)

add_executable(hmm-p2p-verbs-tests
  verbs/library_test.cpp
  verbs/residency_test.cpp
  verbs/transport_test.cpp
  verbs/region_test.cpp
  verbs/ats_test.cpp
  verbs/fallback_test.cpp
  verbs/protection_test.cpp
  verbs/shaped_fixture.cpp
  verbs/sole_owner_test.cpp
  verbs/live_child_test.cpp
  verbs/fault_report_test.cpp
  verbs/window_test.cpp
  verbs/bystander_test.cpp
  verbs/remedy_test.cpp
  verbs/invalidation_test.cpp
  verbs/hugetlb_test.cpp
  verbs/footprint_test.cpp
  verbs/trace_test.cpp
  verbs/large_range_test.cpp
  verbs/partial_invalidation_test.cpp
  verbs/slow_migration_test.cpp
  verbs/fault_allocation_test.cpp
  verbs/prefetch_allocation_test.cpp
  verbs/disruption_test.cpp
)
target_include_directories(hmm-p2p-verbs-tests PRIVATE "${PROJECT_SOURCE_DIR}/nic/registers")
target_include_directories(hmm-p2p-verbs-tests PRIVATE "${PROJECT_SOURCE_DIR}/../kernel/testgpu")
target_link_libraries(hmm-p2p-verbs-tests PRIVATE hmm_p2p_verbs_fixture)

add_executable(hmm-p2p-amdkfd-tests amdkfd/rig.cpp amdkfd/movement_test.cpp amdkfd/power_test.cpp)
target_link_libraries(hmm-p2p-amdkfd-tests PRIVATE hmm_p2p_verbs_fixture)

find_package(CLI11 REQUIRED)
add_executable(hmm-p2p-stress
  stress/main.cpp stress/calm.cpp stress/churn.cpp stress/movers.cpp stress/stress.cpp)
target_link_libraries(hmm-p2p-stress PRIVATE hmm_p2p_test_support CLI11::CLI11)

# Optimising GoogleTest and CLI11 triples the build time, and the loops that matter are elsewhere.
foreach(target hmm-p2p-library-tests hmm_p2p_verbs_fixture hmm-p2p-verbs-tests hmm-p2p-amdkfd-tests)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
set_source_files_properties(stress/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
