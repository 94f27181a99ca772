// SPDX-License-Identifier: GPL-2.0
#include "run/preload/registration.hpp"

#include "run/preload/mappings.hpp"

#include <hmm_p2p/error.hpp>

#include <algorithm>

namespace hmm_p2p::run {

// CUDA's device memory, which nvidia-peermem pins, has addresses that the CPU cannot read.
std::optional<std::string> registration::why_it_needs_pinning() const {
  std::size_t usable = 0;
  for (const mapping& part : mappings().within(bytes)) {
    if (part.is_of_a_device()) return "it is a device's memory (" + part.name + ")";
    if (part.writable || (access & IBV_ACCESS_LOCAL_WRITE) == 0) usable += part.bytes.size();
  }
  if (usable != bytes.size()) return "the CPU lacks the access to it that the NIC is to have";
  return std::nullopt;
}

void map_in_nic(const ibv_mr& region, const registration& asked, bool all) {
  constexpr std::size_t step = std::size_t{1} << 30;
  ibv_advise_mr_advice advice = IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT;
  if (all) {
    advice = (asked.access & IBV_ACCESS_LOCAL_WRITE) != 0 ? IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE
                                                          : IBV_ADVISE_MR_ADVICE_PREFETCH;
  }
  for (std::size_t at = 0; at < asked.bytes.size(); at += step) {
    ibv_sge part{asked.iova + at,
                 static_cast<std::uint32_t>(std::min(step, asked.bytes.size() - at)), region.lkey};
    const int code = ibv_advise_mr(region.pd, advice, IBV_ADVISE_MR_FLAG_FLUSH, &part, 1);
    if (code != 0) throw_errno("prefetch it", code);
  }
}

}  // namespace hmm_p2p::run
