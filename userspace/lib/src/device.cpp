// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/device.hpp>
#include <hmm_p2p/odp_state.hpp>

#include "checked.hpp"

#include <infiniband/mlx5dv.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>
#include <span>

namespace hmm_p2p {
namespace {

class device_list {
 public:
  device_list() : list_(ibv_get_device_list(&count_)) {
    const bool kernel_has_no_verbs = !list_ && errno == ENOSYS;
    if (!kernel_has_no_verbs) checked(list_.get(), "list the RDMA devices");
  }

  [[nodiscard]] std::span<ibv_device*> devices() const {
    return {list_.get(), list_ ? static_cast<std::size_t>(count_) : 0};
  }

  [[nodiscard]] ibv_device* find(const std::string& name) const {
    std::string present;
    for (ibv_device* candidate : devices()) {
      if (name.empty() || name == candidate->name) return candidate;
      present += std::string(present.empty() ? "" : ", ") + candidate->name;
    }
    if (present.empty()) throw error(ENODEV, "no RDMA device found; are its drivers loaded?");
    throw error(ENODEV, "no RDMA device is named '" + name + "'; found " + present);
  }

 private:
  int count_ = 0;
  handle<ibv_device*, ibv_free_device_list> list_;
};

std::string link_target_name(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  if (::readlink(path.c_str(), target.data(), target.size() - 1) < 0) return {};
  const std::string text = target.data();
  return text.substr(text.rfind('/') + 1);
}

device_info describe(const ibv_device& verbs_device) {
  const std::string parent = std::string(verbs_device.ibdev_path) + "/device";
  const bool on_pci = link_target_name(parent + "/subsystem") == "pci";
  return {verbs_device.name, on_pci ? link_target_name(parent) : ""};
}

/// libibverbs reports a device file that it may not open with the error of whatever it tries next.
ibv_context* open_context(ibv_device& verbs_device) {
  ibv_context* context = ibv_open_device(&verbs_device);
  const int code = errno;
  if (context != nullptr) return context;
  const std::string file = std::string("/dev/infiniband/") + verbs_device.dev_name;
  if (::access(file.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) throw_errno("open " + file);
  throw_errno(std::string("open ") + verbs_device.name, code);
}

int gid_rank(const ibv_gid_entry& entry) {
  in6_addr address{};
  std::memcpy(&address, entry.gid.raw, sizeof(address));
  if (entry.gid_type != IBV_GID_TYPE_ROCE_V2) return 1;
  if (IN6_IS_ADDR_LINKLOCAL(&address)) return 2;
  return IN6_IS_ADDR_V4MAPPED(&address) ? 4 : 3;
}

std::uint8_t best_gid(const device& nic, int table_size) {
  int best_rank = 0;
  std::uint8_t best = 0;
  for (int index = 0; index < table_size && index <= UINT8_MAX; ++index) {
    ibv_gid_entry entry{};
    if (ibv_query_gid_ex(nic.get(), nic.port(), index, &entry, 0) != 0) continue;
    if (gid_rank(entry) > best_rank) {
      best_rank = gid_rank(entry);
      best = static_cast<std::uint8_t>(index);
    }
  }
  if (best_rank == 0) {
    throw error(EADDRNOTAVAIL, nic.info().name + " has no GID; is its network interface up?");
  }
  return best;
}

}  // namespace

std::vector<device_info> list_devices() {
  const device_list list;
  std::vector<device_info> found;
  for (const ibv_device* verbs_device : list.devices()) found.push_back(describe(*verbs_device));
  return found;
}

device::device(const std::string& name, std::uint8_t port, std::optional<std::uint8_t> gid_index)
    : port_(port), gid_index_(gid_index) {
  const device_list list;
  ibv_device* verbs_device = list.find(name);
  info_ = describe(*verbs_device);
  context_.reset(open_context(*verbs_device));
  check_status(ibv_query_device_ex(get(), nullptr, &attributes_), "query the RDMA device");
  if (port == 0 || port > attributes_.orig_attr.phys_port_cnt) {
    throw error(EINVAL, info_.name + " has no port " + std::to_string(port));
  }

  const ibv_port_attr link = query_port();
  const bool needs_gid =
      link.link_layer == IBV_LINK_LAYER_ETHERNET || (link.flags & IBV_QPF_GRH_REQUIRED) != 0;
  ibv_gid_entry entry{};
  if (gid_index_ && ibv_query_gid_ex(get(), port, *gid_index_, &entry, 0) != 0) {
    throw error(EINVAL, info_.name + " has no GID at index " + std::to_string(*gid_index_));
  }
  // An Ethernet port with RoCE switched off has no GID table, and serves raw packets only.
  if (needs_gid && !gid_index_ && link.gid_tbl_len > 0)
    gid_index_ = best_gid(*this, link.gid_tbl_len);
}

ibv_port_attr device::query_port() const {
  ibv_port_attr link{};
  check_status(ibv_query_port(get(), port_, &link), "query the port");
  return link;
}

bool device::supports_odp() const noexcept {
  return (attributes_.odp_caps.general_caps & IBV_ODP_SUPPORT) != 0;
}

bool device::supports_implicit_odp() const noexcept {
  return (attributes_.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT) != 0;
}

bool device::supports_odp_p2p() const noexcept {
  return (attributes_.odp_caps.general_caps & odp_support_p2p) != 0;
}

// The firmware's QUERY_HCA_CAP, which the kernel lets any process send.
std::optional<bool> device::uses_memory_fault_scheme() const {
  constexpr std::size_t header_size = 16;
  constexpr std::size_t mem_page_fault_byte = header_size + 0x600 / 8;
  // The opcode, and a modifier for the current ODP capabilities.
  constexpr std::array<std::uint8_t, header_size> query{0x01, 0x00, 0, 0, 0, 0, 0, 0x05};
  std::array<std::uint8_t, header_size + 4096> answer{};
  if (!supports_odp() || !mlx5dv_is_supported(get()->device) ||
      mlx5dv_devx_general_cmd(get(), query.data(), query.size(), answer.data(), answer.size()) !=
          0) {
    return std::nullopt;
  }
  return (answer[mem_page_fault_byte] & 0x80) != 0;
}

}  // namespace hmm_p2p
