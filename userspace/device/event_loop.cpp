// SPDX-License-Identifier: GPL-2.0
#include "device/event_loop.hpp"

#include <sys/signalfd.h>

#include <csignal>

#include "device/function.hpp"

namespace pci_model {
namespace {

UniqueFd take_over_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  UniqueFd fd(::signalfd(-1, &signals, SFD_CLOEXEC));
  if (!fd) throw_errno("cannot watch for signals");
  return fd;
}

void wait_for(std::span<pollfd> sources, Time deadline) {
  using namespace std::chrono;
  const nanoseconds left = std::max(deadline - Clock::now(), Duration::zero());
  const timespec timeout{duration_cast<seconds>(left).count(), (left % 1s).count()};
  if (::ppoll(sources.data(), sources.size(), deadline == kNever ? nullptr : &timeout, nullptr) <
          0 &&
      errno != EINTR) {
    throw_errno("cannot wait for events");
  }
}

}  // namespace

EventLoop::EventLoop(Function& function) : function_(function), signals_(take_over_signals()) {}

void EventLoop::run() {
  std::vector<pollfd> waits(sources_.size() + 2);
  pollfd& signal = waits[sources_.size()];
  pollfd& qemu = waits.back();
  for (;;) {
    for (std::size_t i = 0; i < sources_.size(); ++i) waits[i] = sources_[i]->prepare();
    signal = {signals_.get(), POLLIN, 0};
    qemu = {server_ ? server_->fd() : qemu_listener_->fd(), POLLIN, 0};
    wait_for(waits, function_.next_run());

    function_.set_time(Clock::now());
    if (signal.revents != 0 || (qemu.revents != 0 && !serve_qemu())) return;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (waits[i].revents != 0) sources_[i]->handle(waits[i].revents);
    }
    function_.run();
  }
}

bool EventLoop::serve_qemu() {
  if (server_) return server_->serve();
  server_.emplace(qemu_listener_->accept(), function_);
  qemu_listener_.reset();
  return true;
}

}  // namespace pci_model
