// SPDX-License-Identifier: GPL-2.0
#include "device/event_loop.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "device/tests/scratchpad.hpp"

namespace pci_model::test {
namespace {

// Due once, at the time that it is given.
struct Timer : Scratchpad {
  [[nodiscard]] Time next_run() const override { return due; }
  void run() override {
    if (now() < due) return;
    due = kNever;
    client = {};
  }

  Time due = kNever;
  UniqueFd client;
};

// Readable from the start. Handling it asks the loop to end.
struct Terminator : EventSource {
  [[nodiscard]] pollfd prepare() override { return {event.get(), POLLIN, 0}; }
  void handle(short events) override {
    seen = events;
    std::raise(SIGTERM);
  }

  UniqueFd event{::eventfd(1, 0)};
  short seen = 0;
};

// A loop that never wakes ends the program by SIGALRM.
class Loop : public testing::Test {
 protected:
  Loop() {
    ::alarm(60);
    loop.listen(path);
  }
  ~Loop() override {
    ::alarm(0);
    // Ignoring a signal discards it, if it is still pending.
    std::signal(SIGTERM, std::signal(SIGTERM, SIG_IGN));
    ::sigprocmask(SIG_SETMASK, &mask, nullptr);
  }

  static sigset_t blocked_signals() {
    sigset_t signals;
    ::sigprocmask(SIG_BLOCK, nullptr, &signals);
    return signals;
  }

  std::string path = testing::TempDir() + "loop-" + std::to_string(::getpid());
  sigset_t mask = blocked_signals();
  Timer function;
  EventLoop loop{function};
};

TEST_F(Loop, RunsTheModelWhenDueAndEndsWithItsClient) {
  function.client = connect_unix(path);
  function.due = Clock::now() + std::chrono::milliseconds(5);
  loop.run();
  EXPECT_EQ(function.due, kNever);
  EXPECT_NE(::access(path.c_str(), F_OK), 0);
}

TEST_F(Loop, WakesForASourceAndEndsOnASignal) {
  Terminator source;
  loop.watch(source);
  loop.run();
  EXPECT_EQ(source.seen, POLLIN);
}

}  // namespace
}  // namespace pci_model::test
