# SPDX-License-Identifier: GPL-2.0
# A project of its own, built against the installed library.
cmake_minimum_required(VERSION 3.25)
project(loopback CXX)

find_package(hmm_p2p 0.1 REQUIRED)
add_executable(loopback loopback.cpp)
target_link_libraries(loopback PRIVATE hmm_p2p::hmm_p2p)
