// SPDX-License-Identifier: GPL-2.0
#include "app/link_socket.hpp"

namespace mlx5_model {

LinkSocket::LinkSocket(Port& port, const Options& options) : port_(port) {
  if (!options.link_listen.empty()) listener_.emplace(options.link_listen);
  if (!options.link_connect.empty()) port.plug(connect_unix(options.link_connect));
}

pollfd LinkSocket::prepare() {
  port_.flush_link();
  const Link* link = port_.link();
  if (link == nullptr) return {listener_ ? listener_->fd() : -1, POLLIN, 0};
  const short events = link->backlog() > 0 ? POLLIN | POLLOUT : POLLIN;
  return {link->fd(), events, 0};
}

void LinkSocket::handle(short events) {
  if (events == POLLOUT) return;
  if (port_.link() != nullptr) {
    port_.receive_from_link();
  } else {
    port_.plug(listener_->accept());
  }
}

}  // namespace mlx5_model
