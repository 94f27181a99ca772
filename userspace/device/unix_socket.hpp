// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>

#include "device/unique_fd.hpp"

namespace pci_model {

// A listening stream socket. Its file appears only once it takes connections, and goes with it.
class UnixListener {
 public:
  explicit UnixListener(std::string path);
  UnixListener(const UnixListener&) = delete;
  UnixListener& operator=(const UnixListener&) = delete;
  ~UnixListener();

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] UniqueFd accept() const;

 private:
  std::string path_;
  UniqueFd socket_;
};

[[nodiscard]] UniqueFd connect_unix(const std::string& path);

}  // namespace pci_model
