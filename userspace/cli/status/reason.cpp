// SPDX-License-Identifier: GPL-2.0
#include "status/reason.hpp"

namespace hmm_p2p::status {

reason_text describe(reason which) {
  switch (which) {
    case reason::on_peer:
      return {"on_peer", "Every page that the NIC has mapped is on a GPU.", ""};
    case reason::not_opted_in:
      return {"not_opted_in",
              "The region did not ask for the direct path, so the NIC moves any GPU page that it "
              "needs to RAM.",
              "Start the job with `hmm-p2p run --memory as-is -- PROGRAM`, or register with the "
              "access flag 1 << 21. `hmm-p2p doctor` tests the path first."};
    case reason::no_alias:
      return {"no_alias", "Pages moved to RAM because their GPU's driver offers peers no alias.",
              "Use a driver that declares one (amdgpu needs svm_p2p=1), or pinned VRAM as a "
              "dma-buf. `hmm-p2p doctor` checks each GPU."};
    case reason::no_route:
      return {"no_route",
              "Pages moved to RAM because the kernel has no peer-to-peer route from this NIC to "
              "their GPU.",
              "Use a NIC under the GPU's PCIe switch. `hmm-p2p doctor` shows what is in the way."};
    case reason::outside_window:
      return {"outside_window",
              "Pages moved to RAM because they lay in VRAM that the GPU's BAR does not cover.",
              "Turn Resizable BAR on, or place the NIC's buffers on the GPU before other data. "
              "`hmm-p2p doctor` gives the sizes."};
    case reason::shared_with_child:
      return {"shared_with_child",
              "Pages moved to RAM because the NIC wrote to them while a forked process shared "
              "them.",
              "Call madvise(MADV_DONTFORK) on the buffer before fork(), or use posix_spawn()."};
    case reason::userfaultfd:
      return {"userfaultfd",
              "Pages moved to RAM because a userfaultfd tracks them, and sees accesses only there.",
              "Leave the buffer out of the tracked range."};
    case reason::other_migration:
      return {"other_migration", "Pages moved to RAM for a cause that this hmm-p2p does not know.",
              "See the counters in `rdma stat show mr`."};
    case reason::in_ram:
      return {"in_ram",
              "Pages were in RAM when the NIC came to them: the GPU never had them, the NIC "
              "touched them first, or the CPU or an eviction took them back.",
              "If they belong on the GPU, move them there before the transfer, as "
              "ready_receive_buffer() does, and keep the CPU off them."};
    case reason::nothing_mapped:
      return {"nothing_mapped", "The NIC has no page of the region mapped at the moment.",
              "Look again while data moves, or use --watch."};
    case reason::pinned:
      return {"pinned", "The registration pins its pages in RAM, so no GPU can take them.",
              "If they belong on the GPU, register with IBV_ACCESS_ON_DEMAND (perftest: --odp)."};
    case reason::hugetlb:
      return {"hugetlb", "A region with IBV_ACCESS_HUGETLB never reaches pages on a GPU.",
              "If they belong on the GPU, use ordinary anonymous memory without that flag."};
    case reason::unsupported:
      return {"unsupported", "The kernel's configuration gives this NIC no direct path.",
              "Run `hmm-p2p doctor`, and build the kernel with the options that it names."};
    case reason::no_series:
      return {"no_series",
              "The kernel lacks the series, so the NIC moves any GPU page that it needs to RAM.",
              "Boot a kernel with the series, or use pinned VRAM as a dma-buf."};
    case reason::dmabuf:
      return {"dmabuf",
              "The region is a dma-buf. Its exporter decides where the pages are, usually in VRAM, "
              "and the kernel does not count them.",
              ""};
    case reason::device_memory:
      return {"device_memory", "The region is in the NIC's own memory.", ""};
    case reason::not_odp:
      return {"not_odp",
              "The region is not on demand, and the kernel does not say whether it is pinned RAM "
              "or a dma-buf.",
              "If it is `malloc` memory that belongs on the GPU, register with "
              "IBV_ACCESS_ON_DEMAND."};
    case reason::other_driver:
      return {"other_driver",
              "The device's driver is not mlx5, and does not describe its regions. Only a dma-buf "
              "could be on a GPU there.",
              ""};
    case reason::few_counts:
      break;
  }
  return {"few_counts",
          "The kernel has another version of the series, whose counts do not show whether all "
          "pages are direct.",
          "Boot a kernel with the series that came with this hmm-p2p."};
}

reason reason_for_migration(std::string_view cause) {
  if (cause == "not_enabled") return reason::not_opted_in;
  if (cause == "shared") return reason::shared_with_child;
  for (const reason same_name :
       {reason::no_alias, reason::no_route, reason::outside_window, reason::userfaultfd}) {
    if (cause == describe(same_name).name) return same_name;
  }
  return reason::other_migration;
}

}  // namespace hmm_p2p::status
