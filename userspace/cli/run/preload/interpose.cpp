// SPDX-License-Identifier: GPL-2.0
// The functions of libibverbs, libmlx5 and libc that `hmm-p2p run` stands in front of.
#include "run/preload/inline_sends.hpp"
#include "run/preload/region_attributes.hpp"
#include "run/preload/session.hpp"
#include "run/preload/unreliable.hpp"

#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <sys/syscall.h>
#include <unistd.h>

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define REAL(name, version)                                                     \
  ([] {                                                                         \
    static const auto real =                                                    \
        reinterpret_cast<decltype(&(name))>(dlvsym(RTLD_NEXT, #name, version)); \
    return real;                                                                \
  }())

struct ibv_mr_init_attr;

namespace {

using namespace hmm_p2p::run;

// dlsym() is not safe where _exit() is.
const auto real_exit = reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "_exit"));

/// Null, after a message, if the environment's settings are damaged.
session* current_session() noexcept {
  session* current = nullptr;
  attempt([&] { current = &session::current(); });
  return current;
}

ibv_mr* register_region(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova,
                        unsigned access, const session::registrar& real) {
  session* const current = current_session();
  if (current == nullptr) return real(access);
  ibv_mr* region = current->register_region(
      {pd, {static_cast<std::byte*>(address), length}, iova, access}, real);
  if (region == nullptr) return nullptr;
  attempt([&] {
    if (current->moves_odp_regions()) hook_inline_sends(*pd->context);
  });
  return region;
}

}  // namespace

extern "C" {

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                         unsigned access) {
  return register_region(pd, addr, length, iova, access, [&](unsigned flags) {
    return REAL(ibv_reg_mr_iova2, "IBVERBS_1.8")(pd, addr, length, iova, flags);
  });
}

ibv_mr* ibv_reg_mr_iova(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                        int access) {
  return ibv_reg_mr_iova2(pd, addr, length, iova, static_cast<unsigned>(access));
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, std::size_t length, int access) {
  return ibv_reg_mr_iova(pd, addr, length, reinterpret_cast<std::uintptr_t>(addr), access);
}

// This goes straight to the provider, and ibv_reg_buf_mr() comes through it.
ibv_mr* ibv_reg_mr_ex(ibv_pd* pd, ibv_mr_init_attr* mr_init_attr) {
  const auto real_call = REAL(ibv_reg_mr_ex, "IBVERBS_1.15");
  if (real_call == nullptr) {
    errno = EOPNOTSUPP;
    return nullptr;
  }
  const auto& given = *reinterpret_cast<const region_attributes*>(mr_init_attr);
  if (!given.is_understood()) return real_call(pd, mr_init_attr);
  const std::uint64_t iova = given.has(region_attributes::has_iova)
                                 ? given.iova
                                 : reinterpret_cast<std::uintptr_t>(given.address);
  return register_region(pd, given.address, given.length, iova, static_cast<unsigned>(given.access),
                         [&](unsigned flags) {
                           region_attributes amended = given.with_access(flags);
                           return real_call(pd, reinterpret_cast<ibv_mr_init_attr*>(&amended));
                         });
}

int ibv_rereg_mr(ibv_mr* mr, int flags, ibv_pd* pd, void* addr, std::size_t length, int access) {
  const bool changes_access = (flags & IBV_REREG_MR_CHANGE_ACCESS) != 0;
  const auto real_call = [&](unsigned amended) {
    return REAL(ibv_rereg_mr, "IBVERBS_1.1")(mr, flags, pd, addr, length,
                                             changes_access ? static_cast<int>(amended) : access);
  };
  session* const current = current_session();
  if (current == nullptr) return real_call(access);
  return current->reregister(mr, (flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0,
                             changes_access ? std::optional<unsigned>(access) : std::nullopt,
                             real_call);
}

int ibv_dereg_mr(ibv_mr* mr) {
  // First, since another thread's registration may reuse the address as soon as it is free.
  hmm_p2p::buffer vram;
  attempt([&] { vram = session::current().forget(mr); });
  return REAL(ibv_dereg_mr, "IBVERBS_1.1")(mr);
}

int ibv_close_device(ibv_context* context) {
  attempt([&] { session::current().forget_all_of(context); });
  return REAL(ibv_close_device, "IBVERBS_1.1")(context);
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  const int status = REAL(ibv_modify_qp, "IBVERBS_1.1")(qp, attr, attr_mask);
  if (status != 0 || (attr_mask & IBV_QP_STATE) == 0) return status;
  attempt([&] {
    session& current = session::current();
    if (attr->qp_state == IBV_QPS_INIT && current.alters_paging()) protect_if_unreliable(*qp);
    if (attr->qp_state == IBV_QPS_RTR) current.connected(*qp);
  });
  return status;
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) {
  ibv_qp_ex* extended = REAL(ibv_qp_to_qp_ex, "IBVERBS_1.6")(qp);
  attempt([&] {
    if (extended != nullptr && session::current().moves_odp_regions()) hook_inline_sends(*extended);
  });
  return extended;
}

// A program needs this to post to a queue by itself, or to make one through DEVX.
int mlx5dv_init_obj(mlx5dv_obj* obj, std::uint64_t obj_type) {
  if ((obj_type & (MLX5DV_OBJ_PD | MLX5DV_OBJ_QP | MLX5DV_OBJ_SRQ | MLX5DV_OBJ_RWQ)) != 0) {
    attempt([] { session::current().stop_converting(); });
  }
  return REAL(mlx5dv_init_obj, "MLX5_1.2")(obj, obj_type);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
void _exit(int status) {
  session::abandon();
  // Another library's constructor can get here before this one's has run.
  if (real_exit != nullptr) real_exit(status);
  for (;;) ::syscall(SYS_exit_group, status);
}

void _Exit(int status) noexcept { _exit(status); }
// NOLINTEND(bugprone-reserved-identifier)

}  // extern "C"
