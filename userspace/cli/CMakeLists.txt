# SPDX-License-Identifier: GPL-2.0
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

include_directories("${CMAKE_CURRENT_SOURCE_DIR}")
add_compile_definitions(HMM_P2P_VERSION="${PROJECT_VERSION}")

# CLI11 and nlohmann-json take several times as long to compile with optimisation, and no
# measurement runs through them.
set(glue_options -O0)

add_executable(hmm-p2p main.cpp)
set_source_files_properties(main.cpp bench/command.cpp run/command.cpp
  PROPERTIES COMPILE_OPTIONS ${glue_options})
target_link_libraries(hmm-p2p PRIVATE CLI11::CLI11)
install(TARGETS hmm-p2p)
install(FILES hmm-p2p.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

add_subdirectory(support)

# One line for each subcommand. Its folder adds a source that defines a cli::command (command.hpp)
# to the hmm-p2p target.
add_subdirectory(run)
add_subdirectory(bench)
add_subdirectory(stream)
add_subdirectory(doctor)
add_subdirectory(gpu_costs)
