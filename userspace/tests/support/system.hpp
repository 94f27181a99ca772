// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

namespace hmm_p2p::test {

[[nodiscard]] std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& text);
[[nodiscard]] bool exists(const std::string& path);

/// Writes a sysfs, procfs or debugfs setting, and restores it on destruction. Of a list such as
/// "always [madvise] never", it restores the choice in brackets.
class scoped_setting {
 public:
  scoped_setting(std::string path, const std::string& value);
  scoped_setting(const scoped_setting&) = delete;
  scoped_setting& operator=(const scoped_setting&) = delete;
  ~scoped_setting();

 private:
  std::string path_;
  std::string previous_;
};

/// Returns the program's output, and throws if it fails. It does not fork, which would
/// write-protect this process's pages.
std::string run_program(std::vector<std::string> arguments);

/// Runs `body` in a fork. The child is killed on destruction.
class child_process {
 public:
  explicit child_process(const std::function<bool()>& body);
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process() { kill(); }

  /// Waits for `body` to return, and gives its result.
  [[nodiscard]] bool succeeded();
  /// Returns once the child is gone.
  void kill() noexcept;

 private:
  pid_t pid_;
};

/// Forks a child that exits at once, and waits for it. This leaves private pages write-protected.
void fork_and_reap();

/// Polls until `condition` holds. False if it never did.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::seconds timeout = std::chrono::seconds(60));

/// Memory with `before` bytes at the end of one GiB of addresses, and `after` at the start of the
/// next. Nothing else is in either.
[[nodiscard]] buffer allocate_between_gibibytes(std::size_t before, std::size_t after,
                                                folio_size folios);
void protect(byte_span pages, int protection);
void protect_and_unprotect(byte_span pages);
void advise(byte_span pages, int advice);
void discard(byte_span pages);
/// Unmaps `pages` and, in the same step, maps fresh ones there, so that no other thread can be
/// given the addresses.
void replace_mapping(byte_span pages, int protection);
/// A load that the compiler keeps, from each page.
void touch_with_cpu(const_byte_span bytes);
/// How much of the mapping that starts at `start` is in 2 MiB page table entries.
[[nodiscard]] std::size_t huge_mapped_bytes(const std::byte* start);

}  // namespace hmm_p2p::test
