// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/memory_region.hpp>

#include "checked.hpp"

#include <algorithm>

namespace hmm_p2p {
namespace {

void require_odp(const protection_domain& pd, std::uint64_t capability, const char* name) {
  ibv_device_attr_ex attributes{};
  check_status(ibv_query_device_ex(pd.get()->context, nullptr, &attributes),
               "query the RDMA device");
  if ((attributes.odp_caps.general_caps & capability) == 0) {
    throw error(ENOTSUP, std::string(pd.get()->context->device->name) + " lacks " + name);
  }
}

ibv_mr* register_memory(const protection_domain& pd, byte_span bytes, unsigned access) {
  return ibv_reg_mr_iova2(pd.get(), bytes.data(), bytes.size(), address_of(bytes), access);
}

void reregister_memory(ibv_mr* mr, int change, byte_span bytes, unsigned access) {
  if (ibv_rereg_mr(mr, change, nullptr, bytes.data(), bytes.size(), static_cast<int>(access)) !=
      0) {
    throw_errno("re-register a memory region");
  }
}

}  // namespace

memory_region memory_region::pinned(const protection_domain& pd, byte_span bytes, unsigned access) {
  ibv_mr* mr = register_memory(pd, bytes, access);
  const char* action = errno == ENOMEM ? "pin memory (is `ulimit -l` too low?)" : "pin memory";
  return {checked(mr, action), address_of(bytes), bytes.size(), access};
}

memory_region memory_region::on_demand(const protection_domain& pd, byte_span bytes,
                                       unsigned access) {
  require_odp(pd, IBV_ODP_SUPPORT, "on-demand paging");
  access |= IBV_ACCESS_ON_DEMAND;
  return {checked(register_memory(pd, bytes, access), "register an on-demand region"),
          address_of(bytes), bytes.size(), access};
}

memory_region memory_region::implicit(const protection_domain& pd, unsigned access) {
  require_odp(pd, IBV_ODP_SUPPORT_IMPLICIT, "implicit on-demand paging");
  access |= IBV_ACCESS_ON_DEMAND;
  return {checked(ibv_reg_mr_iova2(pd.get(), nullptr, SIZE_MAX, 0, access),
                  "register an implicit region"),
          0, SIZE_MAX, access};
}

memory_region memory_region::dmabuf(const protection_domain& pd, const buffer& exported,
                                    unsigned access) {
  if (exported.dmabuf_fd() < 0) throw error(EINVAL, "the buffer was not exported as a dma-buf");
  const std::uint64_t start = address_of(exported.bytes());
  return {checked(ibv_reg_dmabuf_mr(pd.get(), 0, exported.size(), start, exported.dmabuf_fd(),
                                    static_cast<int>(access)),
                  "register a dma-buf"),
          start, exported.size(), access};
}

void memory_region::check_contains(const_byte_span part) const {
  const std::uint64_t offset = address_of(part) - start_;
  if (offset > length_ || part.size() > length_ - offset) {
    throw error(ERANGE, "a span of " + std::to_string(part.size()) +
                            " bytes lies outside its memory region");
  }
}

ibv_sge memory_region::local(const_byte_span part) const {
  constexpr std::size_t longest_message = std::size_t{1} << 31;
  check_contains(part);
  if (part.size() > longest_message) throw error(EMSGSIZE, "a message holds at most 2 GiB");
  return {address_of(part), static_cast<std::uint32_t>(part.size()), mr_->lkey};
}

remote_address memory_region::remote(const_byte_span part) const {
  check_contains(part);
  return {address_of(part), mr_->rkey};
}

void memory_region::prefetch(const_byte_span part, prefetch_advice advice,
                             prefetch_mode mode) const {
  constexpr std::size_t longest_step = std::size_t{1} << 30;
  const unsigned flags = mode == prefetch_mode::synchronous ? IBV_ADVISE_MR_FLAG_FLUSH : 0;
  check_contains(part);
  while (!part.empty()) {
    ibv_sge step = local(part.first(std::min(part.size(), longest_step)));
    check_status(ibv_advise_mr(mr_->pd, static_cast<ibv_advise_mr_advice>(advice), flags, &step, 1),
                 "prefetch a memory region");
    part = part.subspan(step.length);
  }
}

void memory_region::reregister(byte_span bytes) {
  reregister_memory(get(), IBV_REREG_MR_CHANGE_TRANSLATION, bytes, 0);
  start_ = address_of(bytes);
  length_ = bytes.size();
}

void memory_region::reregister(unsigned access) {
  reregister_memory(get(), IBV_REREG_MR_CHANGE_ACCESS, {}, access);
  access_ = access;
}

}  // namespace hmm_p2p
