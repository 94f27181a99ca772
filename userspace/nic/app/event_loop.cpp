// SPDX-License-Identifier: GPL-2.0
#include "app/event_loop.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>

#include "pci/function.hpp"

namespace mlx5_model {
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

EventLoop::EventLoop(Function& function, const Options& options)
    : function_(function), signals_(take_over_signals()) {
  if (!options.link_listen.empty()) link_listener_.emplace(options.link_listen);
  if (!options.link_connect.empty()) function.hca().port.plug(connect_unix(options.link_connect));
  qemu_listener_.emplace(options.socket);
}

void EventLoop::run() {
  Hca& hca = function_.hca();
  for (;;) {
    hca.port.flush_link();
    const Link* link = hca.port.link();
    const int link_fd = link != nullptr ? link->fd() : link_listener_ ? link_listener_->fd() : -1;
    const short link_events = link != nullptr && link->backlog() > 0 ? POLLIN | POLLOUT : POLLIN;
    auto sources = std::to_array<pollfd>({
        {signals_.get(), POLLIN, 0},
        {server_ ? server_->fd() : qemu_listener_->fd(), POLLIN, 0},
        {link_fd, link_events, 0},
    });
    wait_for(sources, hca.next_run());

    const auto& [signal, qemu, cable] = sources;
    hca.set_time(Clock::now());
    if (signal.revents != 0 || (qemu.revents != 0 && !serve_qemu())) return;
    if ((cable.revents & ~POLLOUT) != 0) serve_link();
    hca.run();
  }
}

bool EventLoop::serve_qemu() {
  if (server_) return server_->serve();
  server_.emplace(qemu_listener_->accept(), function_);
  qemu_listener_.reset();
  return true;
}

void EventLoop::serve_link() {
  Port& port = function_.hca().port;
  if (port.link() != nullptr) {
    port.receive_from_link();
  } else {
    port.plug(link_listener_->accept());
  }
}

}  // namespace mlx5_model
