// SPDX-License-Identifier: GPL-2.0
#include "support/channel.hpp"

#include "support/files.hpp"
#include "support/interrupt.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/handle.hpp>

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>

namespace hmm_p2p::inline support {
namespace {

constexpr std::chrono::seconds connect_timeout{10};
constexpr std::size_t longest_line = 65'536;

// IPv4, as perftest's own connection is by default.
handle<addrinfo, ::freeaddrinfo> resolve(const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_family = AF_INET;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int code = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
  if (code != 0) {
    throw error(EINVAL, "cannot find an IPv4 address for '" + host + "': " + ::gai_strerror(code));
  }
  return handle<addrinfo, ::freeaddrinfo>(found);
}

file_descriptor open_socket() {
  file_descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (socket.get() < 0) throw_errno("create a socket");
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  ::setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  return socket;
}

std::string place(const std::string& host, std::uint16_t port) {
  return host + " port " + std::to_string(port);
}

}  // namespace

channel channel::connect(const std::string& host, std::uint16_t port) {
  const auto address = resolve(host, port);
  file_descriptor socket = open_socket();
  int code = ::connect(socket.get(), address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
  if (code == EINPROGRESS) {
    code = ETIMEDOUT;
    socklen_t length = sizeof(code);
    if (wait_for(socket.get(), POLLOUT, connect_timeout)) {
      ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &code, &length);
    }
  }
  if (code != 0) throw_errno("connect to " + place(host, port), code);
  return channel(std::move(socket));
}

void channel::send(std::string line) {
  line += '\n';
  while (!line.empty()) {
    if (!wait_for(socket_.get(), POLLOUT, connect_timeout)) throw_errno("send", ETIMEDOUT);
    const ssize_t sent = ::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL);
    if (sent < 0) throw_errno("send to the other end");
    line.erase(0, static_cast<std::size_t>(sent));
  }
}

bool channel::readable(std::chrono::milliseconds timeout) const {
  return !unread_.empty() || wait_for(socket_.get(), POLLIN, timeout);
}

std::optional<std::string> channel::receive(std::chrono::milliseconds timeout) {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + timeout;
  std::size_t end = 0;
  while ((end = unread_.find('\n')) == std::string::npos) {
    if (unread_.size() > longest_line) throw error(EPROTO, "the other end is not hmm-p2p");
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    if (!wait_for(socket_.get(), POLLIN, timeout == forever ? forever : std::max(left, {}))) {
      throw error(ETIMEDOUT, "the other end did not answer in time");
    }
    std::array<char, 4096> block{};
    const ssize_t length = ::recv(socket_.get(), block.data(), block.size(), 0);
    if (length < 0) throw_errno("receive from the other end");
    if (length == 0) return std::nullopt;
    unread_.append(block.data(), static_cast<std::size_t>(length));
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

std::string channel::exchange(std::string line, std::chrono::milliseconds timeout) {
  send(std::move(line));
  if (auto answer = receive(timeout)) return std::move(*answer);
  throw error(ECONNRESET, "the other end closed the connection");
}

listener::listener(const std::string& address, std::uint16_t port) : socket_(open_socket()) {
  const auto local = resolve(address, port);
  if (::bind(socket_.get(), local->ai_addr, local->ai_addrlen) != 0 ||
      ::listen(socket_.get(), 1) != 0) {
    throw_errno("listen on " + place(address, port));
  }
}

std::uint16_t listener::port() const {
  sockaddr_in address{};
  socklen_t length = sizeof(address);
  ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &length);
  return ntohs(address.sin_port);
}

channel listener::accept() {
  while (!wait_for(socket_.get(), POLLIN, forever)) {
  }
  file_descriptor peer(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (peer.get() < 0) throw_errno("accept a connection");
  return channel(std::move(peer));
}

bool is_listening(std::uint16_t port) {
  std::array<char, 32> wanted{};
  std::snprintf(wanted.data(), wanted.size(), ":%04X 00000000:0000 %02X ", port, TCP_LISTEN);
  return read_file("/proc/net/tcp").find(wanted.data()) != std::string::npos;
}

}  // namespace hmm_p2p::inline support
