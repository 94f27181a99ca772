// SPDX-License-Identifier: GPL-2.0
// What the model advertises. Every field that is not named here is zero.
#include <initializer_list>

#include "commands/command.hpp"
#include "hca/device_clock.hpp"
#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

enum class Page : u16 {
  general = 0x0,
  on_demand_paging = 0x2,
  atomics = 0x3,
  roce = 0x4,
  flow_tables = 0x7,
  device_memory = 0xf,
  general_2 = 0x20
};

struct Capability {
  Field field;
  u64 value = 1;
};

void advertise(Bytes page, std::initializer_list<Capability> capabilities) {
  for (const auto& [field, value] : capabilities) put(page, field, value);
}

#define CAP(field) IFC(cmd_hca_cap, field)

void describe_general(Bytes page) {
  constexpr unsigned kLogUarMegabytes = 5;
  constexpr unsigned kLogSendRegisterPair = 9;
  constexpr unsigned kLogMaxReadsInFlight = 4;
  constexpr unsigned kAckDelay = 16;

  advertise(page, {{CAP(hca_cap_2)},
                   {CAP(num_ports)},
                   {CAP(ib_virt)},
                   {CAP(local_ca_ack_delay), kAckDelay},
                   {CAP(device_frequency_khz), kDeviceClockKhz},
                   {CAP(device_frequency_mhz), kDeviceClockKhz / 1000},
                   {CAP(log_pg_sz), kPageShift},
                   {CAP(uar_sz), kLogUarMegabytes},
                   {CAP(bf)},
                   {CAP(log_bf_reg_size), kLogSendRegisterPair}});

  advertise(page, {{CAP(rc)},
                   {CAP(uc)},
                   {CAP(ud)},
                   {CAP(block_lb_mc)},
                   {CAP(log_max_mcg), kLogMaxGroups},
                   {CAP(max_qp_mcg), kMaxGroupMembers},
                   {CAP(atomic)},
                   {CAP(log_max_msg), kLogMaxMessage},
                   {CAP(log_max_ra_req_qp), kLogMaxReadsInFlight},
                   {CAP(log_max_ra_res_qp), kLogMaxReadsInFlight},
                   {CAP(log_max_qp), kLogMaxQps},
                   {CAP(log_max_qp_sz), kLogMaxQueueSize},
                   {CAP(max_wqe_sz_sq), kMaxSendWqeSize},
                   {CAP(max_wqe_sz_rq), kMaxReceiveWqeSize},
                   {CAP(log_max_srq), kLogMaxSrqs},
                   {CAP(log_max_rmp), kLogMaxSrqs},
                   {CAP(log_max_srq_sz), kLogMaxQueueSize},
                   {CAP(log_max_cq), kLogMaxCqs},
                   {CAP(log_max_cq_sz), kLogMaxCqSize},
                   {CAP(cqe_version)},
                   {CAP(cq_resize)},
                   {CAP(sctr_data_cqe)},
                   {CAP(log_max_eq), kLogMaxEqs},
                   {CAP(log_max_eq_sz), kLogMaxEqSize}});

  advertise(page, {{CAP(log_max_uctx), kLogMaxUserContexts}, {CAP(log_max_umem), kLogMaxUmems}});

  advertise(page, {{CAP(log_max_pd), kLogMaxPds},
                   {CAP(log_max_mkey), kLogMaxKeys},
                   {CAP(log_max_mrw_sz), 64},
                   {CAP(log_max_klm_list_size), kLogMaxKlmEntries},
                   {CAP(max_indirection), kMaxIndirection},
                   {CAP(imaicl)},  // memory windows
                   {CAP(pg)},
                   {CAP(null_mkey)},
                   {CAP(fixed_buffer_size)},
                   {CAP(umr_extended_translation_offset)},
                   {CAP(relaxed_ordering_write)},
                   {CAP(relaxed_ordering_write_umr)},
                   {CAP(relaxed_ordering_read)},
                   {CAP(relaxed_ordering_read_umr)},
                   {CAP(ats)}});
}

void describe_ethernet(Bytes page) {
  advertise(page, {{CAP(port_type), MLX5_CMD_HCA_CAP_PORT_TYPE_ETHERNET},
                   {CAP(ib_virt), 0},
                   {CAP(log_max_mcg), 0},
                   {CAP(max_qp_mcg), 0},
                   {CAP(roce)},
                   {CAP(nic_flow_table)},
                   {CAP(log_max_rq), kLogMaxEthernetObjects},
                   {CAP(log_max_tir), kLogMaxEthernetObjects},
                   {CAP(log_max_transport_domain), kLogMaxEthernetObjects},
                   {CAP(log_max_wq_sz), kLogMaxQueueSize},
                   {CAP(max_qp_cnt), kMaxCounterSets},
                   {CAP(modify_rq_counter_set_id)}});
}

// Without RoCE, the driver would turn off ODP and dma-buf regions. The table of GIDs has no room,
// so no RoCE queue pair can be given an address.
void describe_roce(Bytes page) {
  constexpr unsigned kVersion2 = 1 << 2;
  constexpr unsigned kIpv4AndIpv6 = 0b110;
  advertise(page,
            {{IFC(roce_cap, roce_version), kVersion2}, {IFC(roce_cap, l3_type), kIpv4AndIpv6}});
}

void describe_flow_tables(Bytes page) {
  constexpr unsigned kLevels = 255;
  advertise(part(page, IFC(flow_table_nic_cap, flow_table_properties_nic_receive)),
            {{IFC(flow_table_prop_layout, ft_support)},
             {IFC(flow_table_prop_layout, flow_modify_en)},
             {IFC(flow_table_prop_layout, modify_root)},
             {IFC(flow_table_prop_layout, identified_miss_table_mode)},
             {IFC(flow_table_prop_layout, flow_table_modify)},
             {IFC(flow_table_prop_layout, log_max_ft_size), kLogMaxFlowRules},
             {IFC(flow_table_prop_layout, max_ft_level), kLevels}});
}

// With five-level page tables, an implicit region's children cover 16 GiB each.
void describe_general_2(Bytes page) {
  constexpr unsigned kLogLargestChild = 34;
  advertise(page, {{IFC(cmd_hca_cap_2, umr_log_entity_size_5)},
                   {IFC(cmd_hca_cap_2, max_mkey_log_entity_size_fixed_buffer), kLogLargestChild}});
}

void describe_on_demand_paging(Bytes page, FaultScheme scheme) {
  const bool by_memory = scheme == FaultScheme::memory;
  put(page, IFC(odp_cap, mem_page_fault), by_memory);
  advertise(part(page, by_memory ? IFC(odp_cap, memory_page_fault_scheme_cap)
                                 : IFC(odp_cap, transport_page_fault_scheme_cap)),
            {{IFC(odp_scheme_cap, page_prefetch), by_memory},
             {IFC(odp_scheme_cap, rc_odp_caps.send)},
             {IFC(odp_scheme_cap, rc_odp_caps.receive)},
             {IFC(odp_scheme_cap, rc_odp_caps.write)},
             {IFC(odp_scheme_cap, rc_odp_caps.read)},
             {IFC(odp_scheme_cap, rc_odp_caps.atomic)},
             {IFC(odp_scheme_cap, rc_odp_caps.srq_receive)},
             {IFC(odp_scheme_cap, ud_odp_caps.send)},
             {IFC(odp_scheme_cap, ud_odp_caps.srq_receive)}});
}

// The word in memory, and the value returned, are in the host's byte order.
void describe_atomics(Bytes page) {
  constexpr unsigned kCompareSwap = 1 << 0;
  constexpr unsigned kFetchAdd = 1 << 1;
  advertise(page, {{IFC(atomic_caps, atomic_req_8B_endianness_mode)},
                   {IFC(atomic_caps, supported_atomic_req_8B_endianness_mode_1)},
                   {IFC(atomic_caps, atomic_operations), kCompareSwap | kFetchAdd},
                   {IFC(atomic_caps, atomic_size_qp), MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES}});
}

// The low bit of op_mod picks the current or the maximum values, which are the same.
void query_hca_cap(const Command& command) {
  const Bytes page = part(command.out, IFC(query_hca_cap_out, capability));
  switch (static_cast<Page>(get(command.in, IFC(query_hca_cap_in, op_mod)) >> 1)) {
    case Page::general:
      describe_general(page);
      if (command.ethernet != nullptr) describe_ethernet(page);
      return;
    case Page::flow_tables:
      if (command.ethernet != nullptr) describe_flow_tables(page);
      return;
    case Page::roce:
      if (command.ethernet != nullptr) describe_roce(page);
      return;
    case Page::device_memory:  // it has none
      return;
    case Page::general_2:
      return describe_general_2(page);
    case Page::on_demand_paging:
      return describe_on_demand_paging(page, command.hca.settings.fault_scheme);
    case Page::atomics:
      return describe_atomics(page);
    default:
      throw CommandError{CommandStatus::bad_parameter, "no such page of capabilities"};
  }
}

// The driver reads the capabilities back, and works with what it finds.
void set_hca_cap(const Command& /*command*/) {}

constexpr std::array kCapabilityHandlers = {
    HANDLER(QUERY_HCA_CAP, query_hca_cap_in, query_hca_cap),
    HANDLER(SET_HCA_CAP, nop_in, set_hca_cap),
};

}  // namespace

CommandHandlers capability_commands() { return kCapabilityHandlers; }

}  // namespace mlx5_model
