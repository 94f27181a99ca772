// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/process.hpp"

#include "support/files.hpp"
#include "support/interrupt.hpp"

#include <hmm_p2p/error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <sstream>

namespace hmm_p2p::bench {
namespace {

constexpr int exec_failed_status = 127;

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const run::environment& added) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : added) entries.push_back((name + "=").append(value));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!added.contains(std::string(*entry, std::strcspn(*entry, "=")))) {
      entries.emplace_back(*entry);
    }
  }
  return entries;
}

std::string last_words(const std::string& text) {
  constexpr std::size_t most = 500;
  std::istringstream words(text.substr(text.size() - std::min(text.size(), most)));
  std::string line;
  for (std::string word; words >> word;) line += " " + word;
  return line.empty() ? line : ":" + line;
}

}  // namespace

scratch_file::scratch_file() : fd_(::memfd_create("hmm-p2p", MFD_CLOEXEC)) {
  if (fd_.get() < 0) throw_errno("create a file in memory");
}

std::string scratch_file::path() const {
  return "/proc/" + std::to_string(::getpid()) + "/fd/" + std::to_string(fd());
}

std::string scratch_file::contents() const { return read_file(path()); }

process::process(std::vector<std::string> words, const run::environment& added) {
  std::vector<std::string> variables = environment_with(added);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(variables);
  std::array<int, 2> pipe_ends{};
  if (::pipe2(pipe_ends.data(), O_CLOEXEC) != 0) throw_errno("create a pipe");
  lifeline_ = file_descriptor(pipe_ends[0]);
  const file_descriptor childs_end(pipe_ends[1]);

  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ < 0) throw_errno("start " + words.front());
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(output_.fd(), STDOUT_FILENO);
  ::dup2(errors_.fd(), STDERR_FILENO);
  ::fcntl(childs_end.get(), F_SETFD, 0);
  if (::getppid() == parent) ::execvpe(argv.front(), argv.data(), envp.data());
  std::perror(argv.front());
  ::_exit(exec_failed_status);
}

process::~process() {
  if (status_) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

bool process::wait(std::chrono::milliseconds timeout) {
  if (!status_ && wait_for(lifeline_.get(), POLLIN, timeout)) {
    int status = 0;
    if (::waitpid(pid_, &status, 0) < 0) throw_errno("wait for a child");
    status_ = status;
  }
  return status_.has_value();
}

std::optional<std::string> process::problem() const {
  if (status_ == 0) return std::nullopt;
  std::string state = "did not end in time";
  if (status_ && WIFEXITED(*status_)) {
    state = "ended with status " + std::to_string(WEXITSTATUS(*status_));
  } else if (status_) {
    state = std::string("was ended by a signal (") + ::strsignal(WTERMSIG(*status_)) + ")";
  }
  return state + last_words(errors_.contents());
}

bool process::was_killed() const { return status_ && WIFSIGNALED(*status_); }

}  // namespace hmm_p2p::bench
