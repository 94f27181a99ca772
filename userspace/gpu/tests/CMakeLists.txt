# SPDX-License-Identifier: GPL-2.0
add_executable(amdgpu-model-tests
  driver.cpp
  card_test.cpp
  kiq_test.cpp
  sdma_test.cpp
  user_queue_test.cpp)
target_link_libraries(amdgpu-model-tests PRIVATE amdgpu-model-core pci-model-test-main)
add_test(NAME amdgpu-model-tests COMMAND amdgpu-model-tests)

if(HMM_P2P_MODEL_FUZZER)
  add_executable(amdgpu-model-fuzzer driver.cpp fuzzer.cpp)
  target_link_libraries(amdgpu-model-fuzzer PRIVATE amdgpu-model-core)
endif()
