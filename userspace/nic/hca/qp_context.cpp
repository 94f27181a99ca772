// SPDX-License-Identifier: GPL-2.0
#include "hca/qp_context.hpp"

#include "hca/command_error.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

using namespace std::chrono_literals;

#define PATH(field) IFC(qpc, primary_address_path.field)

// An emulated guest is far slower than the hardware that programs choose their time-outs for.
constexpr Duration kLeastPatience = 1s;
constexpr Duration kAckTimeoutUnit = 4096ns;
constexpr u32 kRetryForEver = 7;
constexpr u32 kScatterUnit = 32;

constexpr auto kSetAtInit = std::to_array<Field>({
    IFC(qpc, pm_state),
    IFC(qpc, mtu),
    IFC(qpc, q_key),
    IFC(qpc, rre),
    IFC(qpc, rwe),
    IFC(qpc, rae),
    IFC(qpc, atomic_mode),
    PATH(pkey_index),
    PATH(vhca_port_num),
});

constexpr auto kSetAtReadyToReceive = std::to_array<Field>({
    IFC(qpc, mtu),
    IFC(qpc, log_msg_max),
    IFC(qpc, remote_qpn),
    IFC(qpc, next_rcv_psn),
    IFC(qpc, min_rnr_nak),
    IFC(qpc, log_rra_max),
    PATH(fl),
    PATH(grh),
    PATH(mlid),
    PATH(rlid),
    PATH(src_addr_index),
    PATH(stat_rate),
    PATH(hop_limit),
    PATH(tclass),
    PATH(flow_label),
    PATH(sl),
});

constexpr auto kSetAtReadyToSend = std::to_array<Field>({
    IFC(qpc, next_send_psn),
    IFC(qpc, retry_count),
    IFC(qpc, rnr_retry),
    IFC(qpc, log_sra_max),
    PATH(ack_timeout),
});

struct OptionalField {
  unsigned bit;
  Field field;
};

constexpr auto kOptionalFields = std::to_array<OptionalField>({
    {1, IFC(qpc, rre)},
    {2, IFC(qpc, rae)},
    {2, IFC(qpc, atomic_mode)},
    {3, IFC(qpc, rwe)},
    {4, PATH(pkey_index)},
    {5, IFC(qpc, q_key)},
    {6, IFC(qpc, min_rnr_nak)},
    {8, IFC(qpc, log_sra_max)},
    {9, IFC(qpc, log_rra_max)},
    {10, IFC(qpc, pm_state)},
    {12, IFC(qpc, retry_count)},
    {13, IFC(qpc, rnr_retry)},
    {14, PATH(ack_timeout)},
    {16, PATH(vhca_port_num)},
});

enum class ServiceType : u8 {
  reliable = 0x0,
  unreliable = 0x1,
  datagram = 0x2,
  subnet_management = 0x7,
  general_services = 0x8,
  umr = 0xc,
};

ServiceType type_of(ConstBytes context) { return get<ServiceType>(context, IFC(qpc, st)); }

}  // namespace

QpContext::QpContext(ConstBytes context) {
  static_assert(kSize == IFC_BYTES(qpc));
  copy_bytes(bytes_, context);
  const ServiceType type = type_of(bytes_);
  require(type <= ServiceType::datagram || type == ServiceType::subnet_management ||
              is_general_services() || is_for_umr(),
          "unsupported service type");
  require(!get<bool>(bytes_, IFC(qpc, wq_signature)), "no WQE signatures");
}

void QpContext::modify(QpState from, QpState to, ConstBytes context, u32 optional) {
  const auto take = [&](std::span<const Field> fields) {
    for (const Field& field : fields) copy_field(bytes_, context, field);
  };
  if (from == QpState::reset && to == QpState::init) {
    take(kSetAtInit);
    // Programs that use DEVX name the domain only when they create the QP.
    if (get(context, IFC(qpc, pd)) != 0) copy_field(bytes_, context, IFC(qpc, pd));
  }
  if (to == QpState::ready_to_receive) {
    take(kSetAtReadyToReceive);
    copy_bytes(part(bytes_, PATH(rgid_rip)), part(context, PATH(rgid_rip)));
  }
  if (from == QpState::ready_to_receive && to == QpState::ready_to_send) take(kSetAtReadyToSend);
  for (const auto& [bit, field] : kOptionalFields) {
    if ((optional >> bit & 1) != 0) copy_field(bytes_, context, field);
  }
}

void QpContext::query(Bytes context, QpState state) const {
  copy_bytes(context, bytes_);
  put(context, IFC(qpc, state), state);
}

Service QpContext::service() const {
  switch (type_of(bytes_)) {
    case ServiceType::reliable:
    case ServiceType::umr:
      return Service::reliable;
    case ServiceType::unreliable:
      return Service::unreliable;
    default:
      return Service::datagram;
  }
}

bool QpContext::is_for_umr() const { return type_of(bytes_) == ServiceType::umr; }

bool QpContext::is_general_services() const {
  return type_of(bytes_) == ServiceType::general_services;
}

bool QpContext::blocks_own_multicast() const { return get<bool>(bytes_, IFC(qpc, block_lb_mc)); }

u32 QpContext::pd() const { return get(bytes_, IFC(qpc, pd)); }
u32 QpContext::uar() const { return get(bytes_, IFC(qpc, uar_page)); }
u32 QpContext::user_index() const { return get(bytes_, IFC(qpc, user_index)); }
u32 QpContext::qkey() const { return get(bytes_, IFC(qpc, q_key)); }
u8 QpContext::service_level() const { return get<u8>(bytes_, PATH(sl)); }

Endpoint QpContext::remote() const {
  return {get(bytes_, PATH(rlid)), get(bytes_, IFC(qpc, remote_qpn))};
}

bool QpContext::allows(Operation operation) const {
  if (operation == Operation::send) return true;
  if (operation == Operation::write) return get<bool>(bytes_, IFC(qpc, rwe));
  if (service() != Service::reliable) return false;
  return get<bool>(bytes_, operation == Operation::read ? IFC(qpc, rre) : IFC(qpc, rae));
}

u32 QpContext::requester_scatter_size() const {
  return (get(bytes_, IFC(qpc, cs_req)) & 0x3) * kScatterUnit;
}

u32 QpContext::responder_scatter_size() const {
  return (get(bytes_, IFC(qpc, cs_res)) & 0x3) * kScatterUnit;
}

u32 QpContext::rnr_timer() const { return get(bytes_, IFC(qpc, min_rnr_nak)); }

bool QpContext::allows_rnr_retries(u32 count) const {
  const u32 retries = get(bytes_, IFC(qpc, rnr_retry));
  return retries == kRetryForEver || count <= retries;
}

// Codes 1 to 31 stand for 1, 2, 3, 4, 6, 8, 12... units, and 0 for the longest, which follows them.
Duration rnr_delay(u32 timer) {
  constexpr Duration kUnit = 10us;
  const u32 code = (timer - 1) % 32 + 1;
  return code == 1 ? kUnit : kUnit * ((2 + code % 2) << (code / 2 - 1));
}

Duration QpContext::patience_without_receive() const {
  const u32 retries = get(bytes_, IFC(qpc, rnr_retry));
  if (retries == kRetryForEver) return Duration::max();
  return retries == 0 ? Duration::zero() : kLeastPatience;
}

Duration QpContext::patience_without_answer() const {
  const u32 timeout = get(bytes_, PATH(ack_timeout));
  if (timeout == 0) return Duration::max();
  const u32 attempts = get(bytes_, IFC(qpc, retry_count)) + 1;
  return std::max(kLeastPatience, kAckTimeoutUnit * (std::int64_t{attempts} << timeout));
}

}  // namespace mlx5_model
