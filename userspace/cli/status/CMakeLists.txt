# SPDX-License-Identifier: GPL-2.0
find_package(PkgConfig REQUIRED)
pkg_check_modules(NETLINK REQUIRED IMPORTED_TARGET GLOBAL libnl-3.0)

target_sources(hmm-p2p-untimed PRIVATE netlink.cpp reason.cpp report.cpp survey.cpp verdict.cpp)
target_link_libraries(hmm-p2p-untimed PRIVATE PkgConfig::NETLINK)

target_sources(hmm-p2p PRIVATE command.cpp)
install(FILES hmm-p2p-status.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

if(HMM_P2P_TESTS)
  add_cli_tests(status hmm-p2p-untimed tests/status_test.cpp tests/usage_test.cpp)
  target_compile_definitions(hmm-p2p-status-tests PRIVATE HMM_P2P="$<TARGET_FILE:hmm-p2p>")
  target_link_libraries(hmm-p2p-status-tests PRIVATE nlohmann_json::nlohmann_json)
endif()
