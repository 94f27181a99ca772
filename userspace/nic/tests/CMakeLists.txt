# SPDX-License-Identifier: GPL-2.0
add_library(mlx5-model-driver STATIC driver.cpp ethernet_driver.cpp)
target_link_libraries(mlx5-model-driver PUBLIC mlx5-model-core)

add_executable(mlx5-model-tests
  command_test.cpp
  ethernet_test.cpp
  main.cpp
  page_fault_test.cpp
  routing_test.cpp
  transport_test.cpp
  vfio_user_test.cpp)
target_link_libraries(mlx5-model-tests PRIVATE mlx5-model-driver GTest::gtest)
# They take longer to optimize than to run.
target_compile_options(mlx5-model-tests PRIVATE -O0)
add_test(NAME mlx5-model-tests COMMAND mlx5-model-tests)

if(HMM_P2P_MODEL_FUZZER)
  add_executable(mlx5-model-fuzzer fuzzer.cpp)
  target_link_libraries(mlx5-model-fuzzer PRIVATE mlx5-model-driver)
endif()
