// SPDX-License-Identifier: GPL-2.0
// mlx5-model's own register page, BAR 2, which a real ConnectX does not have: its layout, and
// ModelRegisters, by which a program in the guest (as root) uses it. Registers are 64 bits wide
// and little-endian.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace mlx5_model {

// QEMU's subsystem ID, which no card carries.
inline constexpr std::uint16_t kSubsystemVendor = 0x1af4;
inline constexpr std::uint16_t kSubsystemDevice = 0x1100;

inline constexpr unsigned kRegisterBar = 2;
inline constexpr std::size_t kRegisterPageSize = 4096;
inline constexpr std::uint64_t kRegisterMagic = 0x6c646f6d35786c6d;  // "mlx5modl"
inline constexpr std::uint64_t kRegisterVersion = 1;

// Counters only grow, gauges apart. "Payload" is what work requests move; queues, completions and
// translation tables are not payload. A loopback transfer counts once "from" and once "to".
enum class Counter : unsigned {
  payload_to_peer,    // bytes
  payload_from_peer,  // bytes
  payload_to_ram,     // bytes
  payload_from_ram,   // bytes
  page_faults,        // fault events raised
  failed_page_faults,
  stray_dma,          // accesses to an address at which nothing answers
  dropped_datagrams,  // UD or raw packets: a fault, no receive posted, or no such QP
  unrouted_peer_dma,  // accesses to a peer that were dropped for lack of a route
  injected_faults,    // accesses dropped or failed through Inject
  work_requests,      // send-side work requests completed, UMR apart
  error_completions,
  rejected_commands,
  keys,                // gauge: memory keys that are in use
  ats_keys,            // gauge: those of them with ATS
  payload_resent,      // bytes that crossed a link, were not taken, and so are read again
  extra_fault_events,  // memory scheme: events that come before the last of their fault

  // What --hostile does.
  slow_umrs,           // held back, while the old entries stayed in use
  queued_peer_writes,  // that later work and completions could overtake
  random_windows,      // memory scheme: faults with random demands and prefetch windows
  sizeless_faults,     // transport scheme: a responder's, with a length of 0
  repeated_faults,     // whose events came twice
  late_faults,         // whose events were held back
  rnr_naks,            // after which the requester waited for the responder's timer
  dropped_packets,     // dropped whole, though only their second page was absent
  split_atomics,       // done as a read and a write
};

// The names in the --stats file, in the order of Counter.
inline constexpr auto kCounterNames = std::to_array<std::string_view>({
    "payload_to_peer",    "payload_from_peer",
    "payload_to_ram",     "payload_from_ram",
    "page_faults",        "failed_page_faults",
    "stray_dma",          "dropped_datagrams",
    "unrouted_peer_dma",  "injected_faults",
    "work_requests",      "error_completions",
    "rejected_commands",  "keys",
    "ats_keys",           "payload_resent",
    "extra_fault_events", "slow_umrs",
    "queued_peer_writes", "random_windows",
    "sizeless_faults",    "repeated_faults",
    "late_faults",        "rnr_naks",
    "dropped_packets",    "split_atomics",
});
static_assert(kCounterNames.size() == static_cast<unsigned>(Counter::split_atomics) + 1);

// Bits of Register::inject.
enum Inject : std::uint64_t {
  kInjectNothing = 0,
  kDropPeerWrites = 1 << 0,  // they complete without error, and the peer's memory stays as it was
  kFailPeerReads = 1 << 1,   // they complete with an error

  // What a card may report of a page fault, since no public document rules it out.
  kClearWriteFlag = 1 << 2,   // transport scheme: a responder's fault never says "write"
  kInvertWriteFlag = 1 << 3,  // transport scheme: it says so of reads, and not of writes
  kWidenPrefetch = 1 << 4,    // memory scheme: kExtraPrefetchPages more, before and after
  kNameOuterKey = 1 << 5,     // memory scheme: the key of the request, not the innermost
};

inline constexpr unsigned kExtraPrefetchPages = 16;
// The pages that a memory scheme fault offers beyond each end of its access: on a ConnectX-7, and
// at most on a hostile card. A real card's are not public.
inline constexpr unsigned kConnectX7Window = 8;
inline constexpr unsigned kWidestWindow = 32;

// Bits of Register::key_flags.
enum KeyFlag : std::uint64_t {
  kKeyInUse = 1 << 0,
  kKeyAts = 1 << 1,
  kKeyRelaxedWrite = 1 << 2,
  kKeyRelaxedRead = 1 << 3,
  kKeyIndirect = 1 << 4,  // such as the root of an implicit region
};

enum class Register : std::size_t {
  magic = 0x00,
  version = 0x08,
  inject = 0x10,            // read and write
  key_select = 0x18,        // read and write: the lkey that the next three describe
  key_flags = 0x20,         // 0 if there is no such key
  key_children = 0x28,      // keys in use that an indirect key points to
  key_ats_children = 0x30,  // those of them with ATS
  queues_writes = 0x38,     // 1 if a completion may overtake the writes to a peer
  land_writes = 0x40,       // a read lands them, as a GPU's flush does on hardware
  first_counter = 0x100,
};

struct KeyInfo {
  std::uint64_t flags;
  std::uint64_t children;
  std::uint64_t ats_children;
};

class ModelRegisters {
 public:
  // Empty unless the verbs device, such as "mlx5_0", is the model. A card is never mapped.
  [[nodiscard]] static std::optional<ModelRegisters> open(std::string_view verbs_device) {
    const std::string pci = "/sys/class/infiniband/" + std::string(verbs_device) + "/device/";
    if (read_id(pci + "subsystem_vendor") != kSubsystemVendor ||
        read_id(pci + "subsystem_device") != kSubsystemDevice) {
      return std::nullopt;
    }
    const std::string bar = pci + "resource" + std::to_string(kRegisterBar);
    const int fd = ::open(bar.c_str(), O_RDWR | O_CLOEXEC);
    if (fd < 0) return std::nullopt;
    void* page = ::mmap(nullptr, kRegisterPageSize, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ::close(fd);
    if (page == MAP_FAILED) return std::nullopt;
    ModelRegisters registers(page);
    if (registers.at(Register::magic) != kRegisterMagic ||
        registers.at(Register::version) != kRegisterVersion) {
      return std::nullopt;
    }
    return registers;
  }

  [[nodiscard]] std::uint64_t read(Counter counter) const {
    return (&at(Register::first_counter))[static_cast<unsigned>(counter)];
  }

  // Takes Inject bits. They are in force when this returns, and outlast the process.
  void inject(std::uint64_t faults) const {
    at(Register::inject) = faults;
    [[maybe_unused]] const std::uint64_t flush_posted_write = at(Register::inject);
  }

  [[nodiscard]] bool queues_writes() const { return at(Register::queues_writes) != 0; }
  void land_writes() const {
    [[maybe_unused]] const std::uint64_t landed = at(Register::land_writes);
  }

  // The selector is shared: one caller at a time in the whole guest.
  [[nodiscard]] KeyInfo key(std::uint32_t lkey) const {
    at(Register::key_select) = lkey;
    return {at(Register::key_flags), at(Register::key_children), at(Register::key_ats_children)};
  }

 private:
  struct Unmap {
    void operator()(void* page) const { ::munmap(page, kRegisterPageSize); }
  };

  explicit ModelRegisters(void* page) : page_(page) {}

  [[nodiscard]] volatile std::uint64_t& at(Register offset) const {
    auto* words = static_cast<volatile std::uint64_t*>(page_.get());
    return words[static_cast<std::size_t>(offset) / sizeof(std::uint64_t)];
  }

  static unsigned long read_id(const std::string& path) {
    std::array<char, 16> text{};
    const int fd = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) return 0;
    const bool got_text = ::read(fd, text.data(), text.size() - 1) > 0;
    ::close(fd);
    return got_text ? std::strtoul(text.data(), nullptr, 16) : 0;
  }

  std::unique_ptr<void, Unmap> page_;
};

}  // namespace mlx5_model
