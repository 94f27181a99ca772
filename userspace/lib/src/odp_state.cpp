// SPDX-License-Identifier: GPL-2.0
// libibverbs has no call for UVERBS_METHOD_QUERY_MR, so this one builds the ioctl.
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/odp_state.hpp>

#include <infiniband/mlx5dv.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>

#include <array>
#include <cstring>

namespace hmm_p2p {
namespace {

// UVERBS_ATTR_QUERY_MR_RESP_ODP_STATE, IB_UVERBS_ODP_MR_P2P and struct ib_uverbs_odp_mr_state
constexpr std::uint16_t odp_state_attribute = 5;
constexpr std::uint32_t p2p_in_effect = 1;
struct kernel_odp_state {
  std::uint32_t flags;
  std::uint32_t reserved;
  std::uint64_t peer_pages;
  std::uint64_t ram_pages;
  std::uint64_t migrated_pages;
};

ib_uverbs_attr attribute(std::uint16_t id, std::uint64_t data, std::uint16_t length = 0) {
  ib_uverbs_attr made{};
  made.attr_id = id;
  made.len = length;
  made.data = data;
  return made;
}

template <typename Value>
ib_uverbs_attr output(std::uint16_t id, Value& into) {
  return attribute(id, reinterpret_cast<std::uintptr_t>(&into), sizeof(into));
}

/// Returns an errno value. The kernel marks the attributes that it has written.
template <std::size_t count>
int query_region(const ibv_context& context, std::array<ib_uverbs_attr, count>& attributes) {
  ib_uverbs_ioctl_hdr header{};
  alignas(std::uint64_t) std::array<std::byte, sizeof(header) + sizeof(attributes)> command{};
  header.length = command.size();
  header.object_id = UVERBS_OBJECT_MR;
  header.method_id = UVERBS_METHOD_QUERY_MR;
  header.num_attrs = count;
  header.driver_id = RDMA_DRIVER_MLX5;
  std::memcpy(command.data(), &header, sizeof(header));
  std::memcpy(&command[sizeof(header)], attributes.data(), sizeof(attributes));
  if (::ioctl(context.cmd_fd, RDMA_VERBS_IOCTL, command.data()) != 0) return errno;
  std::memcpy(attributes.data(), &command[sizeof(header)], sizeof(attributes));
  return 0;
}

}  // namespace

std::optional<odp_state> odp_state_of(const ibv_mr& region) {
  if (!mlx5dv_is_supported(region.context->device)) return std::nullopt;

  // The method insists on these three.
  std::uint32_t lkey = 0;
  std::uint32_t rkey = 0;
  std::uint64_t length = 0;
  kernel_odp_state state{};
  std::array attributes{
      attribute(UVERBS_ATTR_QUERY_MR_HANDLE, region.handle),
      output(UVERBS_ATTR_QUERY_MR_RESP_LKEY, lkey), output(UVERBS_ATTR_QUERY_MR_RESP_RKEY, rkey),
      output(UVERBS_ATTR_QUERY_MR_RESP_LENGTH, length), output(odp_state_attribute, state)};
  const int code = query_region(*region.context, attributes);
  const bool kernel_lacks_the_method = code == EPROTONOSUPPORT || code == ENOTTY;
  if (code != 0 && !kernel_lacks_the_method) throw_errno("query a memory region", code);
  if ((attributes.back().flags & UVERBS_ATTR_F_VALID_OUTPUT) == 0) return std::nullopt;
  return odp_state{(state.flags & p2p_in_effect) != 0, state.peer_pages, state.ram_pages,
                   state.migrated_pages};
}

}  // namespace hmm_p2p
