# SPDX-License-Identifier: GPL-2.0
target_sources(hmm-p2p-untimed PRIVATE
  actions.cpp
  ends/host_probe.cpp
  ends/local_end.cpp
  ends/perftest.cpp
  ends/process.cpp
  ends/remote_end.cpp
  ends/runner.cpp
  ends/switch_keeper.cpp
  ends/wire.cpp
  model/plan.cpp
  model/results.cpp
  model/workload.cpp
  report/comparison.cpp
  report/curve.cpp
  report/plot.cpp
  report/results_file.cpp
  report/table.cpp
)

# The timed loops. They and the sources above call each other.
add_library(hmm-p2p-bench STATIC ends/staged.cpp faults/fault_cost.cpp faults/kernel_usage.cpp)
target_link_libraries(hmm-p2p-bench PUBLIC hmm-p2p-run hmm-p2p-untimed)
target_link_libraries(hmm-p2p-untimed PUBLIC hmm-p2p-bench)

target_sources(hmm-p2p PRIVATE command.cpp)

add_subdirectory(pool)

if(HMM_P2P_TESTS)
  add_cli_tests(bench hmm-p2p-untimed tests/ends_test.cpp tests/report_test.cpp)
  target_link_libraries(hmm-p2p-bench-tests PRIVATE GTest::gmock)
  target_compile_definitions(hmm-p2p-bench-tests PRIVATE
    SAMPLE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/tests/samples")
endif()
