# SPDX-License-Identifier: GPL-2.0
find_package(PkgConfig REQUIRED)
pkg_check_modules(VERBS REQUIRED IMPORTED_TARGET GLOBAL libibverbs libmlx5)

add_library(hmm_p2p STATIC
  src/address_handle.cpp
  src/buffer.cpp
  src/completion_queue.cpp
  src/copy_engine_gpu.cpp
  src/device.cpp
  src/endpoint.cpp
  src/error.cpp
  src/file_descriptor.cpp
  src/gpu.cpp
  src/gpu_registry.cpp
  src/memory_map.cpp
  src/memory_region.cpp
  src/model_flush.cpp
  src/nic_model.cpp
  src/odp_p2p_switch.cpp
  src/odp_state.cpp
  src/pattern.cpp
  src/protection_domain.cpp
  src/queue_pair.cpp
  src/raw_packet_queue.cpp
  src/receive_buffer.cpp
  src/residency.cpp
  src/shared_receive_queue.cpp
  src/system_files.cpp
)
add_library(hmm_p2p::hmm_p2p ALIAS hmm_p2p)
set_target_properties(hmm_p2p PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_features(hmm_p2p PUBLIC cxx_std_20)
target_include_directories(hmm_p2p
  PUBLIC
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
  PRIVATE
    "${PROJECT_SOURCE_DIR}/nic/registers"
)
target_link_libraries(hmm_p2p PUBLIC PkgConfig::VERBS)

# One folder for each GPU back end.
add_subdirectory(testgpu)
add_subdirectory(cuda)
add_subdirectory(kfd)
add_subdirectory(xe)

if(HMM_P2P_TESTS)
  add_subdirectory(tests)
endif()
