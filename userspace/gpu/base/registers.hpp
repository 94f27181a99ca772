// SPDX-License-Identifier: GPL-2.0
// The registers of an MI210 (Aldebaran) that the model gives meaning to, as dword indices in BAR 5.
// The names follow the driver's headers. Where a name stands for a pair, the high half is next.
#pragma once

#include <array>

#include "base/bits.hpp"

namespace amdgpu_model::reg {

// The bus interface and the boot firmware.
inline constexpr u32 mm_index = 0x0;
inline constexpr u32 mm_data = 0x1;
inline constexpr u32 mm_index_hi = 0x6;
inline constexpr u32 pcie_data2 = 0xf;
inline constexpr u32 bios_scratch_0 = 0x4c;
inline constexpr u32 bios_scratch_7 = 0x53;
inline constexpr u32 pasid_mapping_update_status = 0xc2b;
inline constexpr u32 config_memsize = 0xde3;
inline constexpr u32 hdp_flush_done = 0xe27;
inline constexpr u32 mp0_c2pmsg_33 = 0x16061;
inline constexpr u32 rom_index = 0x168e5;
inline constexpr u32 rom_data = 0x168e6;

// The memory hubs. Context n serves VMID n.
inline constexpr u32 gfxhub_invalidate_ack = 0x28b5;
inline constexpr u32 mmhub_invalidate_ack = 0x1abf5;
inline constexpr u32 invalidate_engines = 18;
inline constexpr u32 fb_location_base = 0x1acc0;
inline constexpr u32 fb_location_top = 0x1acc1;
constexpr u32 context_cntl(u32 vmid) { return 0x1abc0 + vmid; }
constexpr u32 context_table_base(u32 vmid) { return 0x1ac2b + 2 * vmid; }
constexpr u32 context_first_page(u32 vmid) { return 0x1ac4b + 2 * vmid; }
constexpr u32 context_last_page(u32 vmid) { return 0x1ac6b + 2 * vmid; }

// The interrupt handler.
constexpr u32 ih_vmid_lut_mm(u32 vmid) { return 0x10b0 + vmid; }
inline constexpr u32 ih_rb_cntl = 0x1120;
inline constexpr u32 ih_rb_base = 0x1121;
inline constexpr u32 ih_rb_rptr = 0x1123;
inline constexpr u32 ih_rb_wptr = 0x1124;
inline constexpr u32 ih_rb_wptr_addr_hi = 0x1125;
inline constexpr u32 ih_rb_wptr_addr_lo = 0x1126;
inline constexpr u32 ih_doorbell_rptr = 0x1127;
inline constexpr u32 ih_doorbell_retry_cam = 0x1128;

// The command processor. Each hardware queue descriptor (HQD) has its own copy of the hqd_ ones.
inline constexpr u32 grbm_gfx_cntl = 0x2022;
inline constexpr u32 cp_mec_cntl = 0x208d;
inline constexpr u32 hqd_first = 0x3245;
inline constexpr u32 hqd_active = 0x3247;
inline constexpr u32 hqd_pq_base = 0x324d;
inline constexpr u32 hqd_pq_rptr = 0x324f;
inline constexpr u32 hqd_pq_rptr_report_addr = 0x3250;
inline constexpr u32 hqd_pq_doorbell_control = 0x3254;
inline constexpr u32 hqd_pq_control = 0x3256;
inline constexpr u32 hqd_dequeue_request = 0x325d;
inline constexpr u32 hqd_pq_wptr = 0x327b;
inline constexpr u32 hqd_last = 0x327c;
inline constexpr u32 uconfig_first = 0xc000;
inline constexpr u32 rlc_safe_mode = 0xec05;
inline constexpr u32 rlc_cp_schedulers = 0xecaa;

// The SDMA engines, then offsets within an engine, then offsets within a queue.
inline constexpr std::array<u32, 5> sdma_engines{0x1260, 0x1860, 0x1e000, 0x1e400, 0x1e800};

inline constexpr u32 sdma_f32_cntl = 0x2a;
inline constexpr u32 sdma_kernel_queue = 0x80;
inline constexpr u32 sdma_user_queues = 8;
constexpr u32 sdma_user_queue(u32 number) { return 0x130 + 0x58 * number; }

inline constexpr u32 sdma_rb_cntl = 0x0;
inline constexpr u32 sdma_rb_base = 0x1;
inline constexpr u32 sdma_rb_rptr = 0x3;
inline constexpr u32 sdma_rb_wptr = 0x5;
inline constexpr u32 sdma_rb_rptr_addr_hi = 0x8;
inline constexpr u32 sdma_rb_rptr_addr_lo = 0x9;
inline constexpr u32 sdma_context_status = 0x11;
inline constexpr u32 sdma_doorbell = 0x12;
inline constexpr u32 sdma_doorbell_offset = 0x2b;

}  // namespace amdgpu_model::reg
