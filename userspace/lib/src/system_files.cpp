// SPDX-License-Identifier: GPL-2.0
#include "system_files.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/handle.hpp>

#include <glob.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <fstream>

namespace hmm_p2p {
namespace {

std::optional<std::uint64_t> decimal_value(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string first_word_of(const std::string& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

std::optional<std::uint64_t> number_in(const std::string& path) {
  return decimal_value(first_word_of(path));
}

std::vector<unsigned> numbered_paths(const std::string& prefix) {
  glob_t matches{};
  const handle<glob_t, ::globfree> release(&matches);
  std::vector<unsigned> numbers;
  if (::glob((prefix + "[0-9]*").c_str(), 0, nullptr, &matches) != 0) return numbers;
  for (const char* path : std::span(matches.gl_pathv, matches.gl_pathc)) {
    if (const auto number = decimal_value(path + prefix.size())) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

int try_ioctl(const file_descriptor& file, unsigned long command, void* argument) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (::ioctl(file.get(), command, argument) != 0) {
    const int code = errno;
    if ((code != EINTR && code != EAGAIN) || std::chrono::steady_clock::now() > deadline) {
      return code;
    }
  }
  return 0;
}

void require_opener(pid_t opener, const std::string& gpu_name) {
  if (::getpid() != opener) {
    throw error(EBADF, gpu_name + " was opened by a parent process: open it again");
  }
}

buffer reserve_addresses(std::size_t size) {
  buffer addresses = allocate_system(size, folio_size::small);
  if (::mprotect(addresses.data(), size, PROT_NONE) != 0) throw_errno("reserve addresses");
  return addresses;
}

void map_over(byte_span addresses, const file_descriptor& file, std::uint64_t offset,
              const std::string& action) {
  if (::mmap(addresses.data(), addresses.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
             file.get(), static_cast<off_t>(offset)) == MAP_FAILED) {
    throw_errno(action);
  }
}

}  // namespace hmm_p2p
