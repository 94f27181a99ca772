// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/file_descriptor.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace hmm_p2p::inline support {

/// Lines of text over TCP.
class channel {
 public:
  explicit channel(file_descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] static channel connect(const std::string& host, std::uint16_t port);

  void send(std::string line);
  /// Whether a line has begun to arrive, or the peer has closed the connection.
  [[nodiscard]] bool readable(std::chrono::milliseconds timeout) const;
  /// Empty if the peer has closed the connection. Throws unless a whole line comes in `timeout`.
  [[nodiscard]] std::optional<std::string> receive(std::chrono::milliseconds timeout);
  /// Sends a line and returns the peer's.
  [[nodiscard]] std::string exchange(std::string line, std::chrono::milliseconds timeout);

 private:
  file_descriptor socket_;
  std::string unread_;
};

class listener {
 public:
  /// Port 0 takes a free one.
  listener(const std::string& address, std::uint16_t port);

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] channel accept();

 private:
  file_descriptor socket_;
};

/// Asks the kernel: perftest would take a trial connection for its client.
[[nodiscard]] bool is_listening(std::uint16_t port);

}  // namespace hmm_p2p::inline support
