# SPDX-License-Identifier: GPL-2.0
set(driver driver.cpp ethernet_driver.cpp)

add_executable(mlx5-model-tests
  ${driver}
  capture_test.cpp
  card_test.cpp
  command_test.cpp
  devx_test.cpp
  ethernet_test.cpp
  hostile_test.cpp
  management_test.cpp
  page_fault_test.cpp
  profile_test.cpp
  routing_test.cpp
  transport_test.cpp
  usage_test.cpp)
target_link_libraries(mlx5-model-tests PRIVATE mlx5-model-core pci-model-test-main)
target_compile_definitions(mlx5-model-tests PRIVATE MLX5_MODEL="$<TARGET_FILE:mlx5-model>")
add_dependencies(mlx5-model-tests mlx5-model)
add_test(NAME mlx5-model-tests COMMAND mlx5-model-tests)

if(HMM_P2P_MODEL_FUZZER)
  add_executable(mlx5-model-fuzzer ${driver} fuzzer.cpp)
  target_link_libraries(mlx5-model-fuzzer PRIVATE mlx5-model-core)
endif()
