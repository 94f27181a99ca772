// SPDX-License-Identifier: GPL-2.0
#include "status/netlink.hpp"

#include <hmm_p2p/error.hpp>

#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>

#include <algorithm>
#include <cstring>

namespace hmm_p2p::status {
namespace {

int check_libnl(int result, const std::string& action) {
  if (result < 0) throw error(EIO, "cannot " + action + " RDMA netlink: " + nl_geterror(result));
  return result;
}

/// Both NLMSG_DONE and NLMSG_ERROR begin with a negative errno value, or 0.
void check_last_message(const nlmsghdr* header) {
  int code = 0;
  if (nlmsg_datalen(header) >= static_cast<int>(sizeof(code))) {
    std::memcpy(&code, nlmsg_data(header), sizeof(code));
  }
  if (code < 0) throw_errno("query RDMA netlink", -code);
}

}  // namespace

attributes::attributes(const nlattr* first, int length) {
  for (const nlattr* next = first; nla_ok(next, length) != 0; next = nla_next(next, &length)) {
    all_.push_back(next);
  }
}

const nlattr* attributes::find(int type) const {
  const auto found = std::ranges::find(all_, type, nla_type);
  return found == all_.end() ? nullptr : *found;
}

std::optional<std::uint64_t> attributes::number(int type) const {
  const nlattr* found = find(type);
  const int size = found == nullptr ? 0 : nla_len(found);
  if (size == sizeof(std::uint32_t)) return nla_get_u32(found);
  if (size == sizeof(std::uint64_t)) return nla_get_u64(found);
  return std::nullopt;
}

std::string attributes::text_of(const nlattr* attribute) {
  const auto* start = static_cast<const char*>(nla_data(attribute));
  return {start, ::strnlen(start, nla_len(attribute))};
}

std::string attributes::text(int type) const { return has(type) ? text_of(find(type)) : ""; }

attributes attributes::inside(const nlattr* attribute) {
  return {static_cast<const nlattr*>(nla_data(attribute)), nla_len(attribute)};
}

attributes attributes::nested(int type) const {
  return has(type) ? inside(find(type)) : attributes(nullptr, 0);
}

std::vector<attributes> attributes::entries(int type) const {
  const attributes table = nested(type);
  std::vector<attributes> found;
  found.reserve(table.all_.size());
  for (const nlattr* entry : table.all_) found.push_back(inside(entry));
  return found;
}

rdma_netlink::rdma_netlink() : socket_(nl_socket_alloc()) {
  if (!socket_) throw_errno("open RDMA netlink", ENOMEM);
  nl_socket_disable_auto_ack(socket_.get());
  nl_socket_enable_msg_peek(socket_.get());
  check_libnl(nl_connect(socket_.get(), NETLINK_RDMA), "open");
}

void rdma_netlink::dump(int command, const arguments& given,
                        const std::function<void(const attributes&)>& take) {
  const handle<nl_msg, nlmsg_free> request(
      nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP));
  if (!request) throw_errno("query RDMA netlink", ENOMEM);
  for (const auto& [type, value] : given) {
    check_libnl(nla_put_u32(request.get(), type, value), "query");
  }
  check_libnl(nl_send_auto(socket_.get(), request.get()), "query");

  for (;;) {
    sockaddr_nl sender{};
    unsigned char* bytes = nullptr;
    int length = check_libnl(nl_recv(socket_.get(), &sender, &bytes, nullptr), "read");
    const handle<unsigned char, ::free> release(bytes);
    if (length == 0) throw_errno("read RDMA netlink", ENODATA);
    if (sender.nl_pid != 0) continue;  // not the kernel
    for (auto* header = reinterpret_cast<nlmsghdr*>(bytes); nlmsg_ok(header, length) != 0;
         header = nlmsg_next(header, &length)) {
      if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR) {
        check_last_message(header);
        return;
      }
      take({nlmsg_attrdata(header, 0), nlmsg_attrlen(header, 0)});
    }
  }
}

}  // namespace hmm_p2p::status
