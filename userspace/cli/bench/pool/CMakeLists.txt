# SPDX-License-Identifier: GPL-2.0
add_library(hmm-p2p-pool STATIC
  connection.cpp
  odp_pool.cpp
  peer.cpp
  schedule.cpp
  settings.cpp
  slab_pool.cpp
  trial.cpp
)
target_link_libraries(hmm-p2p-pool PUBLIC hmm-p2p-support)

target_sources(hmm-p2p-untimed PRIVATE benchmark.cpp report.cpp)
target_link_libraries(hmm-p2p-untimed PUBLIC hmm-p2p-pool)

target_sources(hmm-p2p PRIVATE command.cpp)

if(HMM_P2P_TESTS)
  add_cli_tests(pool hmm-p2p-pool tests/pool_test.cpp)
endif()
