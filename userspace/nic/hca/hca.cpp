// SPDX-License-Identifier: GPL-2.0
#include "hca/hca.hpp"

#include <string_view>

#include "hca/queue_pair.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kFirstNumber = 0x10;

constexpr u32 limit_for(unsigned log_count) { return kFirstNumber + (1U << log_count); }

}  // namespace

Hca::Hca(Settings card, Counters& totals, Fabric& bus, Interrupts& vectors)
    : settings(std::move(card)),
      counters(totals),
      fabric(bus),
      interrupts(vectors),
      hostility(settings.hostile_seed, totals),
      peer_writes(*this),
      page_faults(*this),
      port(*this, settings.lid),
      user_contexts(kFirstNumber, limit_for(kLogMaxUserContexts)),
      umems(kFirstNumber, limit_for(kLogMaxUmems)),
      uars(kFirstUar, kDeviceBarSize / kPageSize),
      pds(kFirstNumber, limit_for(kLogMaxPds)),
      eqs(kFirstNumber, limit_for(kLogMaxEqs)),
      keys(bus),
      cqs(kFirstNumber, limit_for(kLogMaxCqs)),
      srqs(kFirstNumber, limit_for(kLogMaxSrqs)),
      qps(kFirstNumber, limit_for(kLogMaxQps)) {
  constexpr std::string_view kName = "mlx5-model";
  std::ranges::copy(kName, node_description.begin());
}

Hca::~Hca() = default;

void Hca::reset() {
  qps.clear();
  srqs.clear();
  cqs.clear();
  keys.clear();
  eqs.clear();
  pds.clear();
  uars.clear();
  umems.clear();
  user_contexts.clear();
  peer_writes.land();
  page_faults.drop_unsent();
  port.reset();
  general_services_qpn = 0;
}

Time Hca::next_run() const {
  return std::min({scheduler.next_time(), page_faults.next_run(), peer_writes.next_run()});
}

void Hca::run() {
  peer_writes.run();
  page_faults.run();
  for (const u32 qpn : scheduler.take_due(now_)) {
    if (QueuePair* qp = qps.find(qpn)) qp->run();
  }
}

bool Hca::has_subscriber(EventType type) const {
  return std::any_of(eqs.begin(), eqs.end(),
                     [type](const auto& entry) { return entry.second->subscribes_to(type); });
}

void Hca::post_event(const Event& event) {
  for (const auto& [number, eq] : eqs) {
    if (eq->subscribes_to(event.type())) eq->post(event);
  }
}

QueuePair* Hca::find_destination(const Endpoint& endpoint) const {
  if (endpoint.lid != port.lid()) return nullptr;
  return qps.find(endpoint.qpn == kGeneralServicesQpn ? general_services_qpn : endpoint.qpn);
}

}  // namespace mlx5_model
