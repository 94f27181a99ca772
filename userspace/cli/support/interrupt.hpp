// SPDX-License-Identifier: GPL-2.0
// SIGINT, SIGTERM and SIGHUP become an exception at the next wait, so that destructors run.
#pragma once

#include <chrono>

namespace hmm_p2p::inline support {

/// Not a std::exception, so that nothing takes it for the failure of one run.
struct interrupted {
  /// Ends the process as the signal would have.
  [[noreturn]] void resume() const;

  int signal;
};

void catch_interrupts();
/// For a loop that never calls wait_for().
void check_interrupts();

inline constexpr std::chrono::milliseconds forever{-1};

/// Waits for poll(2) `events` on `fd`. False after `timeout`.
[[nodiscard]] bool wait_for(int fd, short events, std::chrono::milliseconds timeout);

}  // namespace hmm_p2p::inline support
