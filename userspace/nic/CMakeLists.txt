# SPDX-License-Identifier: GPL-2.0
include(../device/sanitizers.cmake)
include(ifc.cmake)
find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap>=1.10)

# A unity build parses the headers once for each batch, and they are most of the cost.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(mlx5-model-core STATIC
  card/card.cpp
  card/device_bar.cpp
  card/register_page.cpp
  commands/adapter_commands.cpp
  commands/capability_commands.cpp
  commands/command.cpp
  commands/command_queue.cpp
  commands/devx_commands.cpp
  commands/ethernet_commands.cpp
  commands/memory_commands.cpp
  commands/port_commands.cpp
  commands/queue_commands.cpp
  ethernet/capture.cpp
  ethernet/capture_file.cpp
  ethernet/ethernet_port.cpp
  ethernet/flow_table.cpp
  ethernet/link_layer.cpp
  ethernet/packet_headers.cpp
  ethernet/raw_receive_queue.cpp
  hca/completion_queue.cpp
  hca/event_queue.cpp
  hca/fault_events.cpp
  hca/hca.cpp
  hca/hostility.cpp
  hca/key_table.cpp
  hca/memory_key.cpp
  hca/page_fault.cpp
  hca/peer_writes.cpp
  hca/port.cpp
  hca/qp_context.cpp
  hca/queue_buffer.cpp
  hca/queue_pair.cpp
  hca/receive_queue.cpp
  hca/requester.cpp
  hca/responder.cpp
  hca/scheduler.cpp
  hca/send_queue.cpp
  hca/send_wqe.cpp
  hca/shared_receive_queue.cpp
  hca/translation_table.cpp
  hca/umr.cpp
  hca/user_memory.cpp
  net/link.cpp
  net/subnet_administrator.cpp)
target_link_libraries(mlx5-model-core PUBLIC pci-model PRIVATE PkgConfig::PCAP)
target_include_directories(mlx5-model-core PUBLIC .)
target_include_directories(mlx5-model-core SYSTEM PUBLIC "${MLX5_IFC_DIRECTORY}")

add_executable(mlx5-model app/link_socket.cpp app/main.cpp app/options.cpp)
target_link_libraries(mlx5-model PRIVATE mlx5-model-core CLI11::CLI11)
# Parsing runs once, and CLI11 takes several times as long to compile when optimized.
set_source_files_properties(app/options.cpp PROPERTIES
  COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS "MLX5_MODEL_VERSION=\"${PROJECT_VERSION}\"")

install(TARGETS mlx5-model)
install(FILES mlx5-model.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

if(HMM_P2P_TESTS)
  add_subdirectory(tests)
endif()
