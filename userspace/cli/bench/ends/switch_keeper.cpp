// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/switch_keeper.hpp"

#include "support/files.hpp"

#include <hmm_p2p/error.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace hmm_p2p::bench {
namespace {

[[noreturn]] void restore_when_closed(int lifeline, int file, const std::string& value) {
  ::setsid();
  // The lifeline's other end must close, and so must the parent's sockets when it closes them.
  ::dup2(lifeline, STDIN_FILENO);
  ::dup2(file, STDOUT_FILENO);
  ::closefrom(STDERR_FILENO + 1);
  char nothing = 0;
  while (::read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR) {
  }
  if (::pwrite(STDOUT_FILENO, value.data(), value.size(), 0) >= 0) ::_exit(EXIT_SUCCESS);
  std::perror("hmm-p2p: cannot restore the kernel's switch");
  ::_exit(EXIT_FAILURE);
}

}  // namespace

switch_keeper::switch_keeper(std::string path) : path_(std::move(path)), file_(path_, O_RDWR) {
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) throw error(EBUSY, "another hmm-p2p bench is using " + path_);
    throw_errno("lock " + path_);
  }
  const std::string original = read_file(path_);
  std::array<int, 2> pipe_ends{};
  if (::pipe2(pipe_ends.data(), O_CLOEXEC) != 0) throw_errno("create a pipe");
  const file_descriptor childs_end(pipe_ends[0]);
  lifeline_ = file_descriptor(pipe_ends[1]);

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  restorer_ = ::fork();
  if (restorer_ == 0) restore_when_closed(childs_end.get(), file_.get(), original);
  const int cause = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (restorer_ < 0) throw_errno("fork", cause);
}

switch_keeper::~switch_keeper() {
  lifeline_ = {};
  ::waitpid(restorer_, nullptr, 0);
}

void switch_keeper::set(bool enabled) {
  if (::pwrite(file_.get(), enabled ? "Y\n" : "N\n", 2, 0) < 0) throw_errno("write to " + path_);
}

}  // namespace hmm_p2p::bench
