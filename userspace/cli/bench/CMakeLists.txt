# SPDX-License-Identifier: GPL-2.0
add_library(hmm-p2p-bench STATIC
  actions.cpp
  ends/host_probe.cpp
  ends/local_end.cpp
  ends/perftest.cpp
  ends/process.cpp
  ends/remote_end.cpp
  ends/runner.cpp
  ends/staged.cpp
  ends/switch_keeper.cpp
  ends/wire.cpp
  faults/fault_cost.cpp
  faults/kernel_usage.cpp
  model/plan.cpp
  model/results.cpp
  model/workload.cpp
  report/plot.cpp
  report/results_file.cpp
  report/table.cpp
)
target_link_libraries(hmm-p2p-bench PUBLIC hmm-p2p-run hmm-p2p-support
  PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(report/results_file.cpp ends/wire.cpp PROPERTIES COMPILE_OPTIONS ${glue_options})

target_sources(hmm-p2p PRIVATE command.cpp)
target_link_libraries(hmm-p2p PRIVATE hmm-p2p-bench)

if(HMM_P2P_TESTS)
  add_executable(hmm-p2p-bench-tests tests/bench_test.cpp)
  target_link_libraries(hmm-p2p-bench-tests PRIVATE hmm-p2p-bench GTest::gtest_main)
  target_compile_options(hmm-p2p-bench-tests PRIVATE ${glue_options})
  add_test(NAME bench COMMAND hmm-p2p-bench-tests)
endif()
