# SPDX-License-Identifier: GPL-2.0
find_package(PkgConfig REQUIRED)
pkg_check_modules(DOCTOR REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1 libpci>=3.8 zlib)

target_sources(hmm-p2p-untimed PRIVATE
  checks/check_acs.cpp
  checks/check_devices.cpp
  checks/check_link.cpp
  checks/check_machine.cpp
  checks/check_path.cpp
  checks/check_probes.cpp
  checks/diagnosis.cpp
  checks/verdict.cpp
  devices.cpp
  host_bridges.cpp
  layout.cpp
  limits.cpp
  nic_models.cpp
  path.cpp
  report.cpp
  sources/input.cpp
  sources/live.cpp
  sources/lspci.cpp
  sources/lspci_names.cpp
  sources/lspci_tree.cpp
  sources/nccl_xml.cpp
  sources/paste.cpp
  sources/pci_config.cpp
  sources/probe.cpp
  sources/race.cpp
  sources/snapshot.cpp
  sources/tool_output.cpp
  sources/topo_matrix.cpp
  sources/topology.cpp
  sources/xml_tags.cpp
  summary.cpp
)
target_link_libraries(hmm-p2p-untimed PRIVATE PkgConfig::DOCTOR)

target_sources(hmm-p2p PRIVATE command.cpp)
install(FILES hmm-p2p-doctor.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

if(HMM_P2P_TESTS)
  add_cli_tests(doctor hmm-p2p-untimed
    tests/advice_test.cpp tests/field_cases_test.cpp tests/formats_test.cpp tests/identity_test.cpp
    tests/limits_test.cpp tests/pastes_test.cpp tests/probe_test.cpp tests/samples.cpp
    tests/summary_test.cpp)
  target_compile_definitions(hmm-p2p-doctor-tests PRIVATE
    SAMPLE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/tests/samples")

  add_executable(mlx5-model-inject tests/inject.cpp)
  target_include_directories(mlx5-model-inject PRIVATE "${PROJECT_SOURCE_DIR}/nic/registers")
endif()
