# SPDX-License-Identifier: GPL-2.0
add_library(hmm-p2p-bench STATIC
  actions.cpp
  fault_cost.cpp
  host_probe.cpp
  kernel_usage.cpp
  local_end.cpp
  perftest.cpp
  plan.cpp
  plot.cpp
  process.cpp
  remote_end.cpp
  results.cpp
  results_file.cpp
  runner.cpp
  staged.cpp
  switch_keeper.cpp
  table.cpp
  wire.cpp
  workload.cpp
)
target_link_libraries(hmm-p2p-bench PUBLIC hmm-p2p-run hmm-p2p-support
  PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(results_file.cpp wire.cpp PROPERTIES COMPILE_OPTIONS ${glue_options})

target_sources(hmm-p2p PRIVATE command.cpp)
target_link_libraries(hmm-p2p PRIVATE hmm-p2p-bench)
