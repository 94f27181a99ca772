# SPDX-License-Identifier: GPL-2.0
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

include_directories("${CMAKE_CURRENT_SOURCE_DIR}")
add_compile_definitions(HMM_P2P_VERSION="${PROJECT_VERSION}")

# With CMAKE_UNITY_BUILD each target is one translation unit, so that a heavy header is compiled
# once. A property on a single source would take it out of that unit.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Optimisation multiplies the time to compile. Code that is timed or handles payload always gets it,
# in a library of its subcommand. hmm-p2p, which holds the command lines and CLI11, never does.
# hmm-p2p-untimed holds all else, with nlohmann-json, and goes without in the lab's unity build.
add_executable(hmm-p2p main.cpp)
add_library(hmm-p2p-untimed STATIC)
target_compile_options(hmm-p2p PRIVATE -O0)
if(CMAKE_UNITY_BUILD)
  target_compile_options(hmm-p2p-untimed PRIVATE -O0)
endif()
target_link_libraries(hmm-p2p PRIVATE hmm-p2p-untimed CLI11::CLI11)
target_link_libraries(hmm-p2p-untimed PUBLIC hmm-p2p-support PRIVATE nlohmann_json::nlohmann_json)
install(TARGETS hmm-p2p)
install(FILES hmm-p2p.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

# Builds hmm-p2p-NAME-tests from the remaining arguments, and has CTest run it as NAME.
function(add_cli_tests name library)
  add_executable(hmm-p2p-${name}-tests ${ARGN})
  target_compile_options(hmm-p2p-${name}-tests PRIVATE -O0)
  target_link_libraries(hmm-p2p-${name}-tests PRIVATE ${library} GTest::gtest_main)
  add_test(NAME ${name} COMMAND hmm-p2p-${name}-tests)
endfunction()

add_subdirectory(support)

# One line for each subcommand. Its folder adds a source that defines a cli::command (command.hpp)
# to the hmm-p2p target.
add_subdirectory(run)
add_subdirectory(bench)
add_subdirectory(stream)
add_subdirectory(doctor)
add_subdirectory(gpu_costs)
add_subdirectory(status)

if(HMM_P2P_TESTS)
  add_subdirectory(tests)
endif()
