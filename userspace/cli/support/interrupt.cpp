// SPDX-License-Identifier: GPL-2.0
#include "support/interrupt.hpp"

#include <hmm_p2p/error.hpp>

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <csignal>
#include <cstdlib>

namespace hmm_p2p::inline support {
namespace {

volatile std::sig_atomic_t received = 0;
int wake_fd = -1;

void note_signal(int signal) {
  const int saved = errno;
  received = signal;
  ::eventfd_write(wake_fd, 1);
  errno = saved;
}

}  // namespace

void interrupted::resume() const {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  std::abort();
}

void catch_interrupts() {
  wake_fd = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (wake_fd < 0) throw_errno("create an eventfd");
  std::signal(SIGINT, note_signal);
  std::signal(SIGTERM, note_signal);
  const bool under_nohup = std::signal(SIGHUP, note_signal) == SIG_IGN;
  if (under_nohup) std::signal(SIGHUP, SIG_IGN);
}

void check_interrupts() {
  if (received != 0) throw interrupted{received};
}

bool wait_for(int fd, short events, std::chrono::milliseconds timeout) {
  std::array<pollfd, 2> watched{{{fd, events, 0}, {wake_fd, POLLIN, 0}}};
  for (;;) {
    const int ready = ::poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
    check_interrupts();
    if (ready >= 0) return ready > 0;
    if (errno != EINTR) throw_errno("poll");
  }
}

}  // namespace hmm_p2p::inline support
