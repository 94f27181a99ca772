// SPDX-License-Identifier: GPL-2.0
// Dumps from RDMA netlink, which is what rdma(8) reads. They need no privilege.
#pragma once

#include <hmm_p2p/handle.hpp>

#include <netlink/attr.h>
#include <netlink/socket.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hmm_p2p::status {

/// A view of a message's attributes, or of those that one attribute nests.
class attributes {
 public:
  attributes(const nlattr* first, int length);

  /// In the kernel's order.
  [[nodiscard]] const std::vector<const nlattr*>& all() const { return all_; }
  [[nodiscard]] bool has(int type) const { return find(type) != nullptr; }
  /// Of 32 or 64 bits.
  [[nodiscard]] std::optional<std::uint64_t> number(int type) const;
  [[nodiscard]] std::string text(int type) const;
  /// Empty if there is no such attribute, as is the next.
  [[nodiscard]] attributes nested(int type) const;
  /// The entries of a table, each of which nests attributes.
  [[nodiscard]] std::vector<attributes> entries(int type) const;

  [[nodiscard]] static std::string text_of(const nlattr* attribute);

 private:
  [[nodiscard]] const nlattr* find(int type) const;
  [[nodiscard]] static attributes inside(const nlattr* attribute);

  std::vector<const nlattr*> all_;
};

class rdma_netlink {
 public:
  using arguments = std::map<int, std::uint32_t>;

  rdma_netlink();

  /// Sends an RDMA_NLDEV_CMD, and passes each message of the answer to `take`.
  void dump(int command, const arguments& given,
            const std::function<void(const attributes&)>& take);

 private:
  handle<nl_sock, nl_socket_free> socket_;
};

}  // namespace hmm_p2p::status
