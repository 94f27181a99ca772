// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/queue_pair.hpp>

namespace hmm_p2p::test {

enum class region_kind { explicit_odp, implicit_odp };

inline constexpr unsigned test_access = payload_access | IBV_ACCESS_REMOTE_ATOMIC;

[[nodiscard]] inline memory_region register_odp(const protection_domain& pd, region_kind kind,
                                                byte_span bytes, unsigned access = test_access) {
  return kind == region_kind::implicit_odp ? memory_region::implicit(pd, access)
                                           : memory_region::on_demand(pd, bytes, access);
}

struct adapter {
  explicit adapter(const std::string& name) : nic(name), pd(nic) {}

  device nic;
  protection_domain pd;
};

/// Two connected queue pairs on one port.
struct loopback {
  explicit loopback(const adapter& on, const queue_pair_options& responder_options = {})
      : sends(on.nic),
        receives(on.nic),
        requester(on.pd, sends, receives),
        responder(on.pd, sends, receives, responder_options) {
    connect(requester, responder);
  }

  completion_queue sends;
  completion_queue receives;
  rc_queue_pair requester;
  rc_queue_pair responder;
};

}  // namespace hmm_p2p::test
