// SPDX-License-Identifier: GPL-2.0
#include "device/unix_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <stdexcept>

namespace pci_model {
namespace {

sockaddr_un address_of(const std::string& path) {
  sockaddr_un address{};
  if (path.size() >= sizeof(address.sun_path)) {
    throw std::runtime_error(path + ": too long for the path of a socket");
  }
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, path.size());
  return address;
}

UniqueFd stream_socket() {
  UniqueFd fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fd) throw_errno("cannot create a socket");
  return fd;
}

}  // namespace

UnixListener::UnixListener(std::string path) : path_(std::move(path)), socket_(stream_socket()) {
  const std::string staging = path_ + "~";
  const sockaddr_un address = address_of(staging);
  if (::bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
    throw_errno("cannot listen on " + path_);
  }
  const bool published = ::listen(fd(), 1) == 0 && ::link(staging.c_str(), path_.c_str()) == 0;
  const int error = errno;
  ::unlink(staging.c_str());
  errno = error;
  if (!published) throw_errno("cannot listen on " + path_);
}

UnixListener::~UnixListener() { ::unlink(path_.c_str()); }

UniqueFd UnixListener::accept() const {
  UniqueFd connection(::accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection) throw_errno("cannot accept on " + path_);
  return connection;
}

UniqueFd connect_unix(const std::string& path) {
  UniqueFd fd = stream_socket();
  const sockaddr_un address = address_of(path);
  if (::connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
    throw_errno("cannot connect to " + path);
  }
  return fd;
}

}  // namespace pci_model
