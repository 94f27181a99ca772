# SPDX-License-Identifier: GPL-2.0
# What a model's unit tests link to. They take longer to optimize than to run.
add_library(pci-model-test-main INTERFACE)
target_sources(pci-model-test-main INTERFACE main.cpp)
target_link_libraries(pci-model-test-main INTERFACE pci-model GTest::gtest)
target_compile_options(pci-model-test-main INTERFACE -O0)

add_executable(pci-model-tests event_loop_test.cpp fabric_test.cpp vfio_user_test.cpp)
target_link_libraries(pci-model-tests PRIVATE pci-model-test-main)
add_test(NAME pci-model-tests COMMAND pci-model-tests)
