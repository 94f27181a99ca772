// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/protection_domain.hpp>

#include "checked.hpp"

namespace hmm_p2p {

protection_domain::protection_domain(const device& nic)
    : pd_(checked(ibv_alloc_pd(nic.get()), "allocate a protection domain")),
      port_(nic.port()),
      gid_index_(nic.gid_index()) {}

}  // namespace hmm_p2p
