# SPDX-License-Identifier: GPL-2.0
include(sanitizers.cmake)

# A unity build parses the headers once for each batch, and they are most of the cost.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(pci-model STATIC
  backing_files.cpp
  config_space.cpp
  event_loop.cpp
  fabric.cpp
  function.cpp
  log.cpp
  session.cpp
  stats_file.cpp
  unix_socket.cpp
  vfio_user_server.cpp
  write_queue.cpp)
target_include_directories(pci-model PUBLIC "${PROJECT_SOURCE_DIR}")

if(HMM_P2P_TESTS)
  add_subdirectory(tests)
endif()
