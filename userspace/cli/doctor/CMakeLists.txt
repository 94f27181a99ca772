# SPDX-License-Identifier: GPL-2.0
find_package(PkgConfig REQUIRED)
pkg_check_modules(DOCTOR REQUIRED IMPORTED_TARGET hwloc>=2.1 libpci>=3.8 zlib)

add_library(hmm-p2p-doctor STATIC
  checks/check_devices.cpp
  checks/check_machine.cpp
  checks/check_path.cpp
  checks/diagnosis.cpp
  devices.cpp
  path.cpp
  report.cpp
  sources/input.cpp
  sources/live.cpp
  sources/lspci.cpp
  sources/paste.cpp
  sources/pci_config.cpp
  sources/probe.cpp
  sources/snapshot.cpp
  sources/topo_matrix.cpp
  sources/topology.cpp
)
target_link_libraries(hmm-p2p-doctor
  PUBLIC hmm-p2p-support
  PRIVATE PkgConfig::DOCTOR nlohmann_json::nlohmann_json)
set_source_files_properties(command.cpp sources/snapshot.cpp TARGET_DIRECTORY hmm-p2p hmm-p2p-doctor
  PROPERTIES COMPILE_OPTIONS ${glue_options})

target_sources(hmm-p2p PRIVATE command.cpp)
target_link_libraries(hmm-p2p PRIVATE hmm-p2p-doctor)
install(FILES hmm-p2p-doctor.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

if(HMM_P2P_TESTS)
  add_executable(hmm-p2p-doctor-tests
    tests/field_cases_test.cpp tests/formats_test.cpp tests/samples.cpp)
  target_compile_options(hmm-p2p-doctor-tests PRIVATE ${glue_options})
  target_link_libraries(hmm-p2p-doctor-tests PRIVATE hmm-p2p-doctor GTest::gtest_main)
  target_compile_definitions(hmm-p2p-doctor-tests PRIVATE
    SAMPLE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/tests/samples")
  add_test(NAME doctor COMMAND hmm-p2p-doctor-tests)

  add_executable(mlx5-model-inject tests/inject.cpp)
  target_include_directories(mlx5-model-inject PRIVATE "${PROJECT_SOURCE_DIR}/nic/registers")
endif()
