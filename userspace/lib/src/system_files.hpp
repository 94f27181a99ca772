// SPDX-License-Identifier: GPL-2.0
// What the back ends share in talking to a kernel driver.
#pragma once

#include <hmm_p2p/buffer.hpp>

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace hmm_p2p {

/// The first word of a file, or nothing if it cannot be read.
[[nodiscard]] std::string first_word_of(const std::string& path);
/// The same, if that word is a decimal number.
[[nodiscard]] std::optional<std::uint64_t> number_in(const std::string& path);

/// The numbers N for which `prefix`N exists, in order.
[[nodiscard]] std::vector<unsigned> numbered_paths(const std::string& prefix);

/// ioctl(2), repeated while the driver asks for that, for up to a minute. Returns an errno value.
[[nodiscard]] int try_ioctl(const file_descriptor& file, unsigned long command, void* argument);

/// Throws unless this is the process that opened a GPU, which keeps that one's address space.
void require_opener(pid_t opener, const std::string& gpu_name);

/// Rounds up. A size that cannot be rounded stays as it is, for an allocation to refuse.
[[nodiscard]] constexpr std::size_t whole_units(std::size_t size, std::size_t unit) noexcept {
  return size > SIZE_MAX - unit ? size : (size + unit - 1) / unit * unit;
}

/// Addresses that nothing else will use, aligned to 2 MiB, with nothing mapped at them yet.
[[nodiscard]] buffer reserve_addresses(std::size_t size);

/// Maps a part of a device's file over reserved addresses.
void map_over(byte_span addresses, const file_descriptor& file, std::uint64_t offset,
              const std::string& action);

}  // namespace hmm_p2p
