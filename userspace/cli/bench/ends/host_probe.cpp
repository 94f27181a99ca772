// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/host_probe.hpp"

#include "support/files.hpp"
#include "support/text.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/memory_region.hpp>
#include <hmm_p2p/nic_model.hpp>
#include <hmm_p2p/odp_p2p_switch.hpp>

#include <sys/utsname.h>
#include <unistd.h>

namespace hmm_p2p::bench {
namespace {

void require_switch(bool wanted) {
  const std::optional<bool> enabled = odp_p2p_enabled();
  if (!enabled && wanted) {
    throw error(ENOTSUP, std::string("this kernel lacks the series: there is no ") + odp_p2p_path);
  }
  if (enabled.value_or(false) != wanted && ::access(odp_p2p_path, W_OK) != 0) {
    throw error(EACCES, std::string("it needs root, to change ") + odp_p2p_path);
  }
}

void require_mode(memory_mode mode, const device& nic, gpu* graphics) {
  if (mode != memory_mode::staged && find_in_path(to_string(operation::write_bw)).empty()) {
    throw error(ENOENT, "ib_write_bw is not on PATH: install perftest");
  }
  if (mode == memory_mode::odp_p2p || mode == memory_mode::odp_migrate) {
    if (!nic.supports_odp()) throw error(ENOTSUP, nic.info().name + " has no on-demand paging");
    graphics->require(gpu_capability::system_memory);
    require_switch(mode == memory_mode::odp_p2p);
  } else if (mode == memory_mode::dmabuf) {
    const buffer vram = graphics->allocate(page_size(), memory_kind::dmabuf);
    const protection_domain pd(nic);
    const auto region = memory_region::dmabuf(pd, vram);
  }
}

}  // namespace

device open_nic(const device_choice& devices) {
  std::optional<std::uint8_t> gid_index;
  if (devices.gid_index) gid_index = static_cast<std::uint8_t>(*devices.gid_index);
  return device(devices.nic, static_cast<std::uint8_t>(devices.port), gid_index);
}

host_info probe_host(device_choice& devices) {
  const device nic = open_nic(devices);
  devices.nic = nic.info().name;
  devices.gid_index = nic.gid_index();
  utsname system{};
  ::uname(&system);
  host_info info{.kernel = system.release,
                 .cpu = field_of(read_file("/proc/cpuinfo"), "model name"),
                 .cpus = static_cast<unsigned>(::sysconf(_SC_NPROCESSORS_ONLN)),
                 .nic = nic.info().name + " at " + nic.info().pci_address,
                 .gpu = "none",
                 .emulated = nic_model::open(devices.nic).has_value(),
                 .boot_id = read_file("/proc/sys/kernel/random/boot_id")};

  std::unique_ptr<gpu> graphics;
  std::string no_gpu;
  try {
    graphics = open_gpu(devices.gpu);
    const gpu_info& found = graphics->info();
    devices.gpu = found.name;
    info.gpu = found.name + " (" + found.model + ") at " + found.pci_address;
    info.emulated |= found.backend == "testgpu";
  } catch (const error& problem) {
    if (!devices.gpu.empty()) throw;
    no_gpu = problem.what();
  }
  if (info.emulated) info.emulated_under = this_accelerator();
  for (const memory_mode mode : all_modes) {
    try {
      if (!graphics && mode != memory_mode::host) throw error(ENODEV, no_gpu);
      require_mode(mode, nic, graphics.get());
    } catch (const error& problem) {
      info.unavailable[mode] = problem.what();
    }
  }
  return info;
}

}  // namespace hmm_p2p::bench
