// SPDX-License-Identifier: GPL-2.0
// What can be known about a program before it starts.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace hmm_p2p::run {

/// Why the dynamic linker will preload nothing into the program that execvp() finds, if so.
[[nodiscard]] std::optional<std::string> why_out_of_reach(const std::string& program);

/// Whether the command is known to wait, with the CPU, for the NIC to write to its buffer.
[[nodiscard]] bool polls_its_buffer(std::span<char* const> command);

}  // namespace hmm_p2p::run
