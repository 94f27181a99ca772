# SPDX-License-Identifier: GPL-2.0
# The back end for the lab's test GPU.
target_sources(hmm_p2p PRIVATE backend.cpp)
target_include_directories(hmm_p2p PRIVATE "${PROJECT_SOURCE_DIR}/../kernel/testgpu")
