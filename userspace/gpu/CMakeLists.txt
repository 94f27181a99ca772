# SPDX-License-Identifier: GPL-2.0
include(../device/sanitizers.cmake)
find_package(CLI11 REQUIRED)

set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(amdgpu-model-core STATIC
  base/register_file.cpp
  card/card.cpp
  engines/command_processor.cpp
  engines/interrupt_ring.cpp
  engines/sdma_packets.cpp
  engines/sdma_queue.cpp
  firmware/firmware_files.cpp
  firmware/vbios.cpp
  memory/memory_hub.cpp
  memory/vram.cpp)
target_link_libraries(amdgpu-model-core PUBLIC pci-model)
target_include_directories(amdgpu-model-core PUBLIC .)

add_executable(amdgpu-model app/main.cpp app/options.cpp)
target_link_libraries(amdgpu-model PRIVATE amdgpu-model-core CLI11::CLI11)
set_source_files_properties(app/options.cpp PROPERTIES
  COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS "AMDGPU_MODEL_VERSION=\"${PROJECT_VERSION}\"")

install(TARGETS amdgpu-model)
install(FILES amdgpu-model.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

if(HMM_P2P_TESTS)
  add_subdirectory(tests)
endif()
