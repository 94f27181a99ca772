// SPDX-License-Identifier: GPL-2.0
// A cable between two models: frames on a stream socket, which never blocks the event loop.
#pragma once

#include <optional>
#include <vector>

#include "device/unique_fd.hpp"
#include "net/packet.hpp"

namespace mlx5_model {

struct Frame {
  enum class Kind : u32 { hello, request, response, ready };

  // Raised whenever Frame, Request or Response changes.
  static constexpr u32 kVersion = 0x6d6c0002;

  u32 version = kVersion;
  Kind kind = Kind::hello;
  u32 payload_size = 0;
  Response response;
  Request request;  // of a response, the one that it answers
};

class Link {
 public:
  struct Arrival {
    Frame frame;
    Bytes payload;  // valid until the next receive()
  };

  explicit Link(UniqueFd socket);

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] bool is_up() const { return up_; }
  [[nodiscard]] std::size_t backlog() const { return output_.size() - output_start_; }

  // Returns the room for the frame's payload, to be filled at once.
  Bytes queue(const Frame& frame);
  void flush();

  void receive();
  // Throws if the other end is no model of this version.
  [[nodiscard]] std::optional<Arrival> next();

 private:
  UniqueFd socket_;
  bool up_ = true;
  std::vector<u8> output_;
  std::size_t output_start_ = 0;
  std::vector<u8> input_;
  std::size_t input_start_ = 0;
  std::size_t input_end_ = 0;
};

}  // namespace mlx5_model
