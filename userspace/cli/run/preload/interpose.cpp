// SPDX-License-Identifier: GPL-2.0
// The libibverbs functions that `hmm-p2p run` stands in front of.
#include "run/preload/inline_sends.hpp"
#include "run/preload/session.hpp"

#include <hmm_p2p/error.hpp>

#include <dlfcn.h>

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define REAL(name, version)                                                                \
  ([] {                                                                                    \
    static const auto real =                                                               \
        reinterpret_cast<decltype(&(name))>(dlvsym(RTLD_NEXT, #name, "IBVERBS_" version)); \
    return real;                                                                           \
  }())

namespace {

using hmm_p2p::byte_span;
using hmm_p2p::run::hook_inline_sends;
using hmm_p2p::run::session;

/// No exception may reach the program. Returns 0 or an errno value.
template <typename Action>
int attempt(const Action& action) noexcept {
  try {
    action(session::current());
    return 0;
  } catch (const std::exception& problem) {
    hmm_p2p::run::warn(problem.what());
    const auto* with_code = dynamic_cast<const hmm_p2p::error*>(&problem);
    return with_code != nullptr ? with_code->code() : EINVAL;
  }
}

byte_span span_of(void* address, std::size_t length) {
  return {static_cast<std::byte*>(address), length};
}

}  // namespace

extern "C" {

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                         unsigned access) {
  ibv_mr* region = nullptr;
  int code = 0;
  const int failure = attempt([&](session& current) {
    if (current.substitutes_dmabuf() && addr != nullptr) {
      region = current.register_dmabuf(pd, span_of(addr, length), iova, access);
      return;
    }
    region = REAL(ibv_reg_mr_iova2, "1.8")(pd, addr, length, iova, current.amend(access));
    code = errno;
    if (region == nullptr) return;
    if (current.asks_for(access)) current.asked().add(region);
    current.adopt(region, span_of(addr, length), access);
    if (current.knows(region)) hook_inline_sends(*pd->context);
  });
  if (region == nullptr) errno = failure != 0 ? failure : code;
  return region;
}

ibv_mr* ibv_reg_mr_iova(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                        int access) {
  return ibv_reg_mr_iova2(pd, addr, length, iova, static_cast<unsigned>(access));
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, std::size_t length, int access) {
  return ibv_reg_mr_iova(pd, addr, length, reinterpret_cast<std::uintptr_t>(addr), access);
}

int ibv_rereg_mr(ibv_mr* mr, int flags, ibv_pd* pd, void* addr, std::size_t length, int access) {
  const bool changes_access = (flags & IBV_REREG_MR_CHANGE_ACCESS) != 0;
  auto amended = static_cast<unsigned>(access);
  bool had_asked = false;
  attempt([&](session& current) {
    // Without the flag, this would be a request to take it away.
    if (changes_access) amended = current.amend(amended);
    had_asked = current.asked().withdraw(mr);
  });
  const int status =
      REAL(ibv_rereg_mr, "1.1")(mr, flags, pd, addr, length, static_cast<int>(amended));
  const int code = errno;
  attempt([&](session& current) {
    if (status == 0 && changes_access ? current.asks_for(amended) : had_asked) {
      current.asked().add(mr);
    }
  });
  errno = code;
  if (status != 0) return status;
  attempt([&](session& current) {
    if (current.substitutes_dmabuf()) return;
    const unsigned kept = current.knows(mr) ? IBV_ACCESS_ON_DEMAND : 0;
    current.forget(mr);
    current.adopt(mr, span_of(mr->addr, mr->length), changes_access ? amended : kept);
  });
  return 0;
}

int ibv_dereg_mr(ibv_mr* mr) {
  // First, since another thread's registration may reuse the address as soon as it is free.
  hmm_p2p::buffer vram;
  attempt([&](session& current) {
    vram = current.forget(mr);
    current.asked().retire(mr);
  });
  return REAL(ibv_dereg_mr, "1.1")(mr);
}

int ibv_close_device(ibv_context* context) {
  attempt([&](session& current) { current.asked().retire_all_of(context); });
  return REAL(ibv_close_device, "1.1")(context);
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  const int status = REAL(ibv_modify_qp, "1.1")(qp, attr, attr_mask);
  if (status == 0 && (attr_mask & IBV_QP_STATE) != 0 && attr->qp_state == IBV_QPS_RTR) {
    attempt([&](session& current) { current.connected(qp->pd); });
  }
  return status;
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) {
  ibv_qp_ex* extended = REAL(ibv_qp_to_qp_ex, "1.6")(qp);
  attempt([&](const session& current) {
    if (extended != nullptr && current.moves_odp_regions()) hook_inline_sends(*extended);
  });
  return extended;
}

}  // extern "C"
