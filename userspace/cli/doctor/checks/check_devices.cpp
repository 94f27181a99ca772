// SPDX-License-Identifier: GPL-2.0
#include "doctor/checks/checks.hpp"

#include "doctor/devices.hpp"
#include "support/size.hpp"
#include "support/text.hpp"

namespace hmm_p2p::doctor {
namespace {

/// What a GPU offers unless it is set up for a large BAR.
constexpr std::uint64_t legacy_bar_size = std::uint64_t{256} << 20;

std::string advise_on_hmm(const std::string& backend) {
  if (backend == "kfd") return "use a kernel with CONFIG_HSA_AMD_SVM";
  if (backend == "hip") {
    return "set HSA_XNACK=1, on a kernel with CONFIG_HSA_AMD_SVM; or use an hmm-p2p that was built "
           "without HIP, which needs no XNACK";
  }
  return "use NVIDIA's open kernel modules, with HMM left on in nvidia-uvm, on a kernel with "
         "CONFIG_DEVICE_PRIVATE. A GPU that uses the CPU's page tables, as in Grace Hopper, has no "
         "HMM and needs no alias";
}

std::string advise_on_missing_alias(const gpu_facts& gpu) {
  if (gpu.window_size == 0) return "give the GPU a BAR window onto its VRAM";
  if (gpu.backend == "kfd") return "boot with amdgpu.svm_p2p=1";
  return "use a driver that was built against the series";
}

finding check_backend(const machine& facts, const gpu_facts& gpu) {
  if (gpu.backend.empty()) {
    const std::string reasons = join(facts.backend_problems, "; ");
    if (was_denied(reasons)) {
      return {"memory", status::unknown,
              "this user has no permission to open a GPU (" + reasons + ")",
              "give this user access to the GPU's device file, or run as root"};
    }
    return {"memory", status::unknown,
            "no back end of this hmm-p2p drives it" + (reasons.empty() ? "" : " (" + reasons + ")"),
            "load its driver; for an NVIDIA GPU, use an hmm-p2p that was built with CUDA"};
  }
  std::vector<std::string> has;
  std::vector<std::string> lacks;
  (gpu.hmm == true ? has : lacks).emplace_back("system memory (HMM)");
  (gpu.managed_memory == true ? has : lacks).emplace_back("managed memory");
  (gpu.dmabuf == true ? has : lacks).emplace_back("dma-buf export");
  const std::string text = "has " + (has.empty() ? "nothing of use" : join(has, ", ")) +
                           (lacks.empty() ? "" : "; lacks " + join(lacks, ", "));
  if (gpu.hmm == true) return {"memory", status::ok, text};
  return {"memory", status::warning, text + ". Without HMM, malloc memory never gets to this GPU",
          advise_on_hmm(gpu.backend)};
}

finding check_alias(const machine& facts, const gpu_facts& gpu) {
  if (gpu.alias == true) return {"alias", status::ok, "its driver declares an alias"};
  if (gpu.alias == false) {
    return {"alias", status::blocker, "its driver declares no alias", advise_on_missing_alias(gpu)};
  }
  const pci_function* function = function_of(facts, gpu);
  const bool is_nvidia = facts.origin == source::topo_matrix || gpu.backend == "cuda" ||
                         (function != nullptr && function->driver == "nvidia");
  if (is_nvidia) {
    return {"alias", status::unknown,
            "nvidia-uvm is not known to declare an alias; without one, CUDA memory migrates",
            "use pinned VRAM as a dma-buf until the driver declares an alias"};
  }
  if (gpu.backend == "hip" || gpu.backend == "kfd" ||
      (function != nullptr && function->driver == "amdgpu")) {
    return {"alias", status::unknown, "amdgpu declares an alias only with amdgpu.svm_p2p=1",
            "boot with amdgpu.svm_p2p=1; if that is set, the hmm:hmm_alias_refused trace event "
            "has the kernel's reason"};
  }
  return {"alias", status::unknown, "only a probe shows whether its driver declares an alias"};
}

std::string advise_on_bar(const pci_function& function) {
  if (!function.bar_limit) return "run as root to see whether Resizable BAR could raise it";
  if (*function.bar_limit > *function.bar_size) {
    return "Resizable BAR can raise it to " + rounded_size_text(*function.bar_limit) +
           ": turn that and Above 4G Decoding on in the firmware";
  }
  return "Resizable BAR cannot raise it: keep the buffers that the NIC uses below that size";
}

finding check_bar(const gpu_facts& gpu, const pci_function& function) {
  if (!function.bar_size) return {"bar", status::unknown, "the BAR's size is not shown"};
  const std::uint64_t bar = *function.bar_size;
  const std::string text = "the BAR is " + rounded_size_text(bar);
  if (!gpu.vram_size) {
    return bar > legacy_bar_size
               ? finding{"bar", status::note, text + "; the VRAM's size is not shown"}
               : finding{"bar", status::warning,
                         text + ", and a NIC reaches no more VRAM than that",
                         advise_on_bar(function)};
  }
  const std::string against = text + " for " + rounded_size_text(*gpu.vram_size) + " of VRAM";
  const std::string effect = ": pages beyond it migrate, and larger pinned registrations fail";
  if (bar < *gpu.vram_size)
    return {"bar", status::warning, against + effect, advise_on_bar(function)};
  if (gpu.window_size && *gpu.window_size < *gpu.vram_size) {
    return {
        "bar", status::warning,
        against + ", but the driver's window is " + rounded_size_text(*gpu.window_size) + effect};
  }
  return {"bar", status::ok, against};
}

finding check_iommu(const std::string& domain) {
  if (domain == "none") return {"iommu", status::ok, "no IOMMU translates its DMA"};
  if (domain == "blocked" || domain == "unmanaged") {
    return {"iommu", status::warning,
            "its domain is " + domain + ", as for a device that is given to a guest"};
  }
  return {"iommu", status::ok,
          "its domain is " + domain + "; peers are mapped through the DMA API"};
}

void check_function(findings& found, const machine& facts, const pci_function& function,
                    bool is_gpu) {
  append(found, check_link(facts, function, is_gpu));
  found.push_back(function.iommu_domain
                      ? check_iommu(*function.iommu_domain)
                      : finding{"iommu", status::unknown, "its domain is not shown"});
}

finding describe_fault_scheme(bool by_memory) {
  if (by_memory) {
    return {"scheme", status::ok,
            "it uses the memory fault scheme, so UCX can use ODP on its DEVX queue pairs"};
  }
  return {"scheme", status::note,
          "it uses the transport fault scheme, so UCX gives up ODP on its DEVX queue pairs, and "
          "moves the pages to RAM without a word",
          "run UCX and MPI with UCX_IB_MLX5_DEVX_OBJECTS= (empty)"};
}

finding check_odp(const nic_facts& nic) {
  const std::string advice = "use a NIC that mlx5 drives: ConnectX-4 or later";
  if (nic.odp == false) {
    return {"odp", status::blocker, "it has no ODP, so registration pins the pages in RAM",
            nic.mlx5 == true ? "turn CONFIG_INFINIBAND_ON_DEMAND_PAGING on, and update the firmware"
                             : advice};
  }
  if (nic.mlx5 == false) {
    return {"odp", status::blocker, "only mlx5 maps GPU pages into ODP regions", advice};
  }
  if (nic.odp == true) {
    return {"odp", status::ok,
            nic.implicit_odp == true ? "it has explicit and implicit ODP" : "it has explicit ODP"};
  }
  return {"odp", status::unknown,
          nic.problem.empty() ? "its ODP capabilities are not shown" : nic.problem,
          was_denied(nic.problem) ? "give this user access to /dev/infiniband, or run as root"
                                  : "see the ODP capabilities in ibv_devinfo -v"};
}

finding check_relaxed_ordering(bool allowed) {
  if (allowed) {
    return {"ordering", status::ok,
            "it may use relaxed ordering; regions need IBV_ACCESS_RELAXED_ORDERING for that"};
  }
  return {"ordering", status::warning,
          "relaxed ordering is off in its device control, which can more than halve peer bandwidth",
          "enable the PCIe Relaxed Ordering setting in the machine's BIOS, so that lspci shows "
          "RlxdOrd+ "
          "in DevCtl, and register with IBV_ACCESS_RELAXED_ORDERING. The NIC's own PCI_WR_ORDERING "
          "(mlxconfig) must stay per_mkey: force_relax lets a completion overtake its data"};
}

}  // namespace

bool was_denied(std::string_view problem) {
  return contains(problem, "Permission denied") || contains(problem, "peration not permitted");
}

findings check_gpu(const machine& facts, const gpu_facts& gpu) {
  if (gpu.coherent == true) {
    return {{"memory", status::ok,
             "it is coherent: its memory is a NUMA node, which a NIC reaches as it does RAM, so it "
             "needs neither the series nor an alias"}};
  }
  findings found;
  if (facts.origin == source::live) found.push_back(check_backend(facts, gpu));
  found.push_back(check_alias(facts, gpu));
  if (const pci_function* function = function_of(facts, gpu)) {
    found.push_back(check_bar(gpu, *function));
    check_function(found, facts, *function, true);
  }
  return found;
}

findings check_nic(const machine& facts, const nic_facts& nic) {
  findings found{check_odp(nic)};
  if (nic.memory_fault_scheme) found.push_back(describe_fault_scheme(*nic.memory_fault_scheme));
  if (const pci_function* function = function_of(facts, nic)) {
    if (function->relaxed_ordering) {
      found.push_back(check_relaxed_ordering(*function->relaxed_ordering));
    }
    check_function(found, facts, *function, false);
  }
  return found;
}

}  // namespace hmm_p2p::doctor
