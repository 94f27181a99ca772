// SPDX-License-Identifier: GPL-2.0
#include "background_call.hpp"

#include "system.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace hmm_p2p::test {

background_call::background_call(std::function<void()> call)
    : thread_([this, call = std::move(call)] {
        id_ = ::gettid();
        call();
        returned_ = true;
        may_exit_.acquire();
      }) {}

bool background_call::is_stuck_in_an_ioctl() const {
  if (id_ == 0) return false;
  const std::string task = "/proc/self/task/" + std::to_string(id_);
  const auto context_switches = [&] {
    const std::string status = read_file(task + "/status");
    return status.substr(status.find("voluntary_ctxt_switches"));
  };
  const std::string before = context_switches();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  // This file says "running" unless the thread sleeps.
  return read_file(task + "/syscall").starts_with(std::to_string(SYS_ioctl) + ' ') &&
         context_switches() == before;
}

}  // namespace hmm_p2p::test
