# SPDX-License-Identifier: GPL-2.0
# Each model includes this too. It applies to the including directory and to those below it.
option(HMM_P2P_MODEL_FUZZER "Build the model with sanitizers and, with the tests, its fuzzer" OFF)
if(HMM_P2P_MODEL_FUZZER)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
