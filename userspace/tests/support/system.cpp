// SPDX-License-Identifier: GPL-2.0
#include "system.hpp"

#include <hmm_p2p/error.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <thread>

namespace hmm_p2p::test {
namespace {

std::string read_all(const file_descriptor& file, const std::string& name) {
  std::string text;
  std::array<char, 4096> chunk{};
  for (;;) {
    const ssize_t got = ::read(file.get(), chunk.data(), chunk.size());
    if (got < 0) throw_errno("read " + name);
    if (got == 0) return text;
    text.append(chunk.data(), static_cast<std::size_t>(got));
  }
}

bool exits_cleanly(pid_t child) noexcept {
  int status = 0;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

std::string read_file(const std::string& path) { return read_all({path, O_RDONLY}, path); }

void write_file(const std::string& path, const std::string& text) {
  const file_descriptor file(path, O_WRONLY);
  if (::write(file.get(), text.data(), text.size()) < 0) throw_errno("write " + path);
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

scoped_setting::scoped_setting(std::string path, const std::string& value)
    : path_(std::move(path)), previous_(read_file(path_)) {
  if (const std::size_t open = previous_.find('['); open != std::string::npos) {
    previous_ = previous_.substr(open + 1, previous_.find(']') - open - 1);
  }
  write_file(path_, value);
}

scoped_setting::~scoped_setting() {
  try {
    write_file(path_, previous_);
  } catch (const error& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
  }
}

std::string run_program(std::vector<std::string> arguments) {
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("create a pipe");
  const file_descriptor reader(ends[0]);
  file_descriptor writer(ends[1]);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, writer.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, writer.get(), STDERR_FILENO);
  pid_t child = 0;
  const int code = ::posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw_errno("run " + arguments[0], code);

  writer = {};
  std::string output = read_all(reader, "the output of " + arguments[0]);
  if (!exits_cleanly(child)) throw error(EIO, arguments[0] + " failed: " + output);
  return output;
}

child_process::child_process(const std::function<bool()>& body) : pid_(::fork()) {
  if (pid_ < 0) throw_errno("fork");
  if (pid_ > 0) return;
  try {
    ::_exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "in a child process: %s\n", failure.what());
    ::_exit(EXIT_FAILURE);
  }
}

bool child_process::succeeded() { return pid_ > 0 && exits_cleanly(std::exchange(pid_, 0)); }

void child_process::kill() noexcept {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  exits_cleanly(std::exchange(pid_, 0));
}

void fork_and_reap() {
  if (!child_process([] { return true; }).succeeded()) throw error(ECHILD, "a child failed");
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

buffer allocate_between_gibibytes(std::size_t before, std::size_t after, folio_size folios) {
  constexpr std::size_t gibibyte = std::size_t{1} << 30;
  void* base = ::mmap(nullptr, 3 * gibibyte, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) throw_errno("reserve address space");
  const byte_span reserved(static_cast<std::byte*>(base), 3 * gibibyte);
  const std::size_t boundary = 2 * gibibyte - address_of(reserved) % gibibyte;
  buffer memory(reserved.subspan(boundary - before, before + after),
                [base](std::byte*) { ::munmap(base, 3 * gibibyte); });
  protect(memory.bytes(), PROT_READ | PROT_WRITE);
  advise(memory.bytes(), folios == folio_size::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return memory;
}

void protect(byte_span pages, int protection) {
  if (::mprotect(pages.data(), pages.size(), protection) != 0) throw_errno("mprotect");
}

void protect_and_unprotect(byte_span pages) {
  protect(pages, PROT_READ);
  protect(pages, PROT_READ | PROT_WRITE);
}

void advise(byte_span pages, int advice) {
  if (::madvise(pages.data(), pages.size(), advice) != 0) {
    throw_errno("madvise " + std::to_string(advice));
  }
}

void discard(byte_span pages) { advise(pages, MADV_DONTNEED); }

void replace_mapping(byte_span pages, int protection) {
  if (::mmap(pages.data(), pages.size(), protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED) {
    throw_errno("replace a mapping");
  }
}

void touch_with_cpu(const_byte_span bytes) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += page_size()) {
    [[maybe_unused]] const std::byte loaded =
        *static_cast<const volatile std::byte*>(&bytes[offset]);
  }
}

std::size_t huge_mapped_bytes(const std::byte* start) {
  constexpr std::string_view field = "AnonHugePages:";
  std::array<char, 32> heading{};
  std::snprintf(heading.data(), heading.size(), "\n%08lx-", address_of({start, 0}));
  const std::string smaps = read_file("/proc/self/smaps");
  const std::size_t at = smaps.find(field, smaps.find(heading.data()));
  if (at == std::string::npos) throw error(ENOENT, "the mapping is not in /proc/self/smaps");
  return std::strtoul(&smaps[at + field.size()], nullptr, 10) * 1024;
}

}  // namespace hmm_p2p::test
