// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/address_handle.hpp>

#include "checked.hpp"
#include "route.hpp"

namespace hmm_p2p {

address_handle::address_handle(const protection_domain& pd, const endpoint& peer)
    : qp_number_(peer.qp_number) {
  ibv_ah_attr route = route_to(peer, pd.port(), pd.gid_index());
  ah_.reset(checked(ibv_create_ah(pd.get(), &route), "create an address handle"));
}

}  // namespace hmm_p2p
