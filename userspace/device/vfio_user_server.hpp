// SPDX-License-Identifier: GPL-2.0
// The server's side of one vfio-user connection (docs/interop/vfio-user.rst in QEMU).
#pragma once

#include <vector>

#include "device/bytes.hpp"
#include "device/unique_fd.hpp"

namespace pci_model {

class Function;

class VfioUserServer {
 public:
  VfioUserServer(UniqueFd socket, Function& function);

  [[nodiscard]] int fd() const { return socket_.get(); }

  // Serves what has arrived. False once the client has gone; throws if it breaks the protocol.
  [[nodiscard]] bool serve();

 private:
  struct Header;

  [[nodiscard]] bool receive();
  [[nodiscard]] bool answer(const Header& header, ConstBytes body, std::span<UniqueFd> fds);

  // Each returns an errno value, and appends to reply_.
  int dispatch(u16 command, ConstBytes body, std::span<UniqueFd> fds);
  int negotiate_version(ConstBytes body);
  int map_dma(ConstBytes body, std::span<UniqueFd> fds);
  int unmap_dma(ConstBytes body);
  int describe_device();
  int describe_region(ConstBytes body);
  int describe_interrupts(ConstBytes body);
  int set_interrupts(ConstBytes body, std::span<UniqueFd> fds);
  int read_region(ConstBytes body);
  int write_region(ConstBytes body);

  void append(ConstBytes bytes) { reply_.insert(reply_.end(), bytes.begin(), bytes.end()); }

  UniqueFd socket_;
  Function& function_;
  std::vector<u8> input_;
  std::size_t input_size_ = 0;
  std::vector<UniqueFd> fds_;
  std::size_t fds_end_ = 0;  // fds_ belong to the message that holds the byte before this offset
  std::vector<u8> reply_;
  int reply_file_ = -1;  // goes with reply_, and stays the function's
};

}  // namespace pci_model
