// SPDX-License-Identifier: GPL-2.0
// An exception means that the test could not be set up, and says nothing about the path. Only a
// transfer that fails after the NIC and the GPU have each worked alone counts against the pair.
#include "doctor/sources/probe.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/odp_p2p_switch.hpp>
#include <hmm_p2p/pattern.hpp>
#include <hmm_p2p/queue_pair.hpp>
#include <hmm_p2p/residency.hpp>

#include "doctor/checks/checks.hpp"
#include "doctor/sources/race.hpp"
#include "support/size.hpp"

#include <algorithm>
#include <random>

namespace hmm_p2p::doctor {
namespace {

constexpr std::size_t probe_size = std::size_t{1} << 20;
constexpr std::chrono::seconds patience{30};

enum class direction { write, read };

device open_active_port(const std::string& name) {
  const unsigned ports = device(name).attributes().orig_attr.phys_port_cnt;
  for (unsigned port = 1; port <= ports; ++port) {
    device nic(name, static_cast<std::uint8_t>(port));
    if (nic.query_port().state == IBV_PORT_ACTIVE) return nic;
  }
  throw error(ENETDOWN, name + " has no active port");
}

/// A buffer with a pattern that no earlier test can have left anywhere.
struct patterned_ram {
  patterned_ram() { fill_pattern(memory.bytes(), seed); }

  std::uint64_t seed = std::random_device()();
  buffer memory = allocate_system(probe_size);
};

class prober {
 public:
  prober(const std::string& gpu_name, const std::string& nic_name)
      : gpu_(open_gpu(gpu_name)), nic_(open_active_port(nic_name)), pd_(nic_) {
    for (const direction way : {direction::write, direction::read}) check_loopback(way);
  }

  probe run(probe_memory memory, bool ask = false) {
    const unsigned access = payload_access | (ask ? access_odp_p2p : 0);
    const auto race = [&] {
      return race_writes_against_migrations(*gpu_, nic_, pd_, migrating_kind(), access);
    };
    return run_steps(memory, ask,
                     {[&] { return test(memory, access, direction::write); },
                      [&] { return test(memory, access, direction::read); }, race});
  }

 private:
  /// Why it failed, or nothing. A failure ruins a connection, so each transfer has its own.
  std::string move(direction way, byte_span ram, remote_address other) {
    const memory_region region = memory_region::pinned(pd_, ram);
    completion_queue completions(nic_);
    rc_queue_pair requester(pd_, completions, completions);
    rc_queue_pair responder(pd_, completions, completions);
    connect(requester, responder);
    if (way == direction::write) {
      requester.post_write(region.local(ram), other);
    } else {
      requester.post_read(region.local(ram), other);
    }
    try {
      completions.next(patience);
    } catch (const error& failure) {
      return failure.what();
    }
    return {};
  }

  void check_loopback(direction way) {
    const patterned_ram near;
    const patterned_ram far;
    const memory_region region = memory_region::pinned(pd_, far.memory.bytes());
    std::string failure = move(way, near.memory.bytes(), region.remote(far.memory.bytes()));
    if (failure.empty() && !std::ranges::equal(near.memory.bytes(), far.memory.bytes())) {
      failure = "wrong bytes";
    }
    if (!failure.empty()) throw error(EIO, "the NIC fails from RAM to RAM: " + failure);
  }

  /// HIP's managed memory is the same to the kernel as `malloc` memory, and needs no XNACK. CUDA's
  /// is a special mapping, which gets no alias.
  [[nodiscard]] memory_kind migrating_kind() const {
    const gpu_info& info = gpu_->info();
    const bool needs_managed = info.backend == "hip" && !info.has(gpu_capability::system_memory) &&
                               info.has(gpu_capability::managed_memory);
    return needs_managed ? memory_kind::managed : memory_kind::system;
  }

  buffer place_on_gpu(probe_memory memory, const patterned_ram& content) {
    const bool is_odp = memory == probe_memory::odp;
    buffer placed = gpu_->allocate(probe_size, is_odp ? migrating_kind() : memory_kind::dmabuf);
    gpu_->fill(placed.bytes(), content.seed);
    if (is_odp) gpu_->migrate(placed.bytes());
    if (gpu_->checksum(placed.bytes()) != checksum(content.memory.bytes())) {
      throw error(EIO, "the GPU does not read back what it wrote");
    }
    if (is_odp && pages_off_gpu(placed) != 0) throw error(EIO, "the pages do not move to the GPU");
    return placed;
  }

  static std::size_t pages_off_gpu(const buffer& memory) {
    const residency where = residency_of(memory.bytes());
    return where.pages() - where.device;
  }

  transfer test(probe_memory memory, unsigned access, direction way) {
    const patterned_ram gpu_content;
    const patterned_ram ram;
    const std::uint64_t sum_on_gpu = checksum(gpu_content.memory.bytes());
    const std::uint64_t sum_in_ram = checksum(ram.memory.bytes());
    const buffer on_gpu = place_on_gpu(memory, gpu_content);
    const bool is_odp = memory == probe_memory::odp;
    const memory_region region = is_odp ? memory_region::on_demand(pd_, on_gpu.bytes(), access)
                                        : memory_region::dmabuf(pd_, on_gpu, access);

    if (std::string failure = move(way, ram.memory.bytes(), region.remote(on_gpu.bytes()));
        !failure.empty()) {
      return {outcome::failed, std::move(failure)};
    }
    // The GPU's check would fetch migrated pages back, so they are counted first.
    const std::size_t migrated = is_odp ? pages_off_gpu(on_gpu) : 0;
    const bool is_managed = is_odp && migrating_kind() == memory_kind::managed;
    const std::string pages =
        std::to_string(probe_size / page_size()) + (is_managed ? " managed pages" : " pages");
    const std::string whereabouts =
        migrated == 0 ? "all " + pages + " stayed on the GPU"
                      : std::to_string(migrated) + " of " + pages + " moved to RAM";
    gpu_->flush_remote_writes();

    const bool is_write = way == direction::write;
    const std::uint64_t arrived =
        is_write ? gpu_->checksum(on_gpu.bytes()) : checksum(ram.memory.bytes());
    if (arrived == (is_write ? sum_in_ram : sum_on_gpu)) {
      return {
          migrated == 0 ? outcome::in_place : outcome::migrated,
          rounded_size_text(probe_size) + " arrived intact, with relaxed ordering; " + whereabouts};
    }
    const bool unchanged = arrived == (is_write ? sum_on_gpu : sum_in_ram);
    return {outcome::wrong_bytes,
            std::string("it completed, but ") + (is_write ? "the GPU sees " : "RAM holds ") +
                (unchanged ? "the old bytes; " : "wrong bytes; ") + whereabouts};
  }

  std::unique_ptr<gpu> gpu_;
  device nic_;
  protection_domain pd_;
};

bool stayed_off_the_path(const probe& test) {
  return !test.not_run.empty() ||
         (test.write.result == outcome::migrated &&
          (test.read.result == outcome::migrated || test.read.result == outcome::not_run));
}

transfer attempt(const std::function<transfer()>& step) {
  try {
    return step();
  } catch (const error& failure) {
    return {outcome::not_run, failure.what()};
  }
}

std::string why_undriven(const machine& facts) {
  const auto denied = std::ranges::find_if(facts.backend_problems, was_denied);
  return denied != facts.backend_problems.end() ? *denied : "no back end drives the GPU";
}

}  // namespace

probe run_steps(probe_memory memory, bool asked, const probe_steps& steps) {
  const transfer write = attempt(steps.write);
  if (write.result == outcome::not_run) return {memory, write.detail, {}, {}, asked};
  probe done{memory, "", write, attempt(steps.read), asked};
  if (memory == probe_memory::odp && write.result == outcome::in_place &&
      done.read.result == outcome::in_place) {
    done.race = attempt(steps.race);
  }
  return done;
}

std::vector<probe> probe_pair(const machine& facts, const pair_facts& ends) {
  const gpu_facts& gpu = facts.gpus[ends.gpu];
  const nic_facts& nic = facts.nics[ends.nic];
  try {
    if (gpu.backend.empty()) throw error(ENODEV, why_undriven(facts));
    if (!nic.problem.empty()) throw error(ENODEV, nic.problem);
    prober pair(gpu.name, nic.name);
    std::vector<probe> probes{pair.run(probe_memory::odp)};
    const bool asking_may_help =
        nic.odp_p2p == true && odp_p2p_enabled() != true && probes.front().not_run.empty();
    if (asking_may_help && stayed_off_the_path(probes.front())) {
      probes.push_back(pair.run(probe_memory::odp, true));
    }
    if (stayed_off_the_path(probes.back())) probes.push_back(pair.run(probe_memory::dmabuf));
    return probes;
  } catch (const error& failure) {
    return {{probe_memory::odp, failure.what(), {}, {}}};
  }
}

}  // namespace hmm_p2p::doctor
