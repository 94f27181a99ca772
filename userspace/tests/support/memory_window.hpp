// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/error.hpp>

#include "loopback.hpp"

namespace hmm_p2p::test {

/// A type 1 window, bound through the responder of `link`. `region` needs IBV_ACCESS_MW_BIND.
class memory_window {
 public:
  memory_window(const adapter& on, loopback& link, const memory_region& region, byte_span bytes)
      : window_(ibv_alloc_mw(on.pd.get(), IBV_MW_TYPE_1)) {
    if (!window_) throw_errno("allocate a memory window");
    ibv_mw_bind bind{.wr_id = 0,
                     .send_flags = IBV_SEND_SIGNALED,
                     .bind_info = {region.get(), address_of(bytes), bytes.size(),
                                   IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ}};
    if (const int code = ibv_bind_mw(link.responder.get(), window_.get(), &bind)) {
      throw_errno("bind a memory window", code);
    }
    link.sends.next();
  }

  [[nodiscard]] remote_address remote(const_byte_span bytes) const {
    return {address_of(bytes), window_->rkey};
  }

 private:
  handle<ibv_mw, ibv_dealloc_mw> window_;
};

}  // namespace hmm_p2p::test
