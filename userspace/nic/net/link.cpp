// SPDX-License-Identifier: GPL-2.0
#include "net/link.hpp"

#include <sys/socket.h>

#include <cstring>
#include <stdexcept>

namespace mlx5_model {
namespace {

constexpr std::size_t kInputSize = 4 * (sizeof(Frame) + kMaxPieceSize);

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Link::Link(UniqueFd socket) : socket_(std::move(socket)), input_(kInputSize) {
  const int room = kInputSize;
  ::setsockopt(fd(), SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
}

Bytes Link::queue(const Frame& frame) {
  const std::size_t start = output_.size();
  output_.resize(start + sizeof(frame) + frame.payload_size);
  copy_bytes(tail(output_, start), bytes_of(frame));
  return tail(output_, start + sizeof(frame));
}

void Link::flush() {
  if (backlog() == 0) return;
  const ssize_t sent =
      ::send(fd(), &output_[output_start_], backlog(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0) {
    up_ = up_ && would_block();
    return;
  }
  output_start_ += sent;
  if (output_start_ >= backlog()) {
    output_.erase(output_.begin(), output_.begin() + std::exchange(output_start_, 0));
  }
}

void Link::receive() {
  std::memmove(input_.data(), input_.data() + input_start_, input_end_ - input_start_);
  input_end_ -= std::exchange(input_start_, 0);
  const ssize_t size = ::recv(fd(), &input_[input_end_], input_.size() - input_end_, MSG_DONTWAIT);
  if (size > 0) {
    input_end_ += size;
  } else if (size == 0 || !would_block()) {
    up_ = false;
  }
}

std::optional<Link::Arrival> Link::next() {
  const Bytes input = Bytes(input_).first(input_end_).subspan(input_start_);
  Frame frame;
  copy_bytes(writable_bytes_of(frame), input);
  if (frame.version != Frame::kVersion || frame.payload_size > kMaxPieceSize) {
    throw std::runtime_error("the other end of the link is not this version of mlx5-model");
  }
  if (input.size() < sizeof(frame) + frame.payload_size) return std::nullopt;
  input_start_ += sizeof(frame) + frame.payload_size;
  return Arrival{frame, input.subspan(sizeof(frame), frame.payload_size)};
}

}  // namespace mlx5_model
