# SPDX-License-Identifier: GPL-2.0
add_library(hmm-p2p-stream STATIC
  assembler.cpp
  ethernet_receiver.cpp
  frame_source.cpp
  output_file.cpp
  protocol.cpp
  receiver.cpp
  report.cpp
  ring.cpp
  sender.cpp
)
target_link_libraries(hmm-p2p-stream PUBLIC hmm-p2p-support)

target_sources(hmm-p2p PRIVATE command.cpp)
target_link_libraries(hmm-p2p PRIVATE hmm-p2p-stream)
install(FILES hmm-p2p-stream.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

if(HMM_P2P_TESTS)
  add_cli_tests(stream hmm-p2p-stream tests/stream_test.cpp tests/ethernet_test.cpp
    tests/usage_test.cpp)
  target_compile_definitions(hmm-p2p-stream-tests PRIVATE HMM_P2P="$<TARGET_FILE:hmm-p2p>")
endif()
