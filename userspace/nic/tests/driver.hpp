// SPDX-License-Identifier: GPL-2.0
// Just enough of a guest and its driver to work the model through its BARs and its DMA. Nothing
// here trusts guest memory, which the fuzzer lets the model overwrite.
#pragma once

#include <functional>
#include <optional>

#include "card/card.hpp"
#include "device/tests/memory_file.hpp"
#include "tests/wqe.hpp"

namespace mlx5_model::test {

using pci_model::test::MemoryFile;

inline constexpr u64 kRamSize = 8 << 20;
inline constexpr u64 kPeerSize = 1 << 20;
inline constexpr u64 kPeerBar = 0xc0'0000'0000;
inline constexpr u64 kCommandQueue = 0x1000;
inline constexpr u64 kPresent = 3;  // a page's read and write bits
inline constexpr u32 kQkey = 0x1234;

using Entry = std::array<u8, 64>;

struct Reply {
  bool returned;  // the entry is the driver's again
  u8 delivery;
  CommandStatus status;
  std::vector<u8> out;

  // Where commands put the number of the object that they made.
  [[nodiscard]] u32 number() const { return get(out, bytes_at(9, 3)); }
};

struct Cqe {
  Entry bytes;

  [[nodiscard]] u32 kind() const { return bytes[63] >> 4; }
  [[nodiscard]] u32 syndrome() const { return kind() >= 13 ? bytes[55] : 0; }
  [[nodiscard]] u32 size() const { return get(bytes, bytes_at(44, 4)); }
  [[nodiscard]] u32 immediate() const { return get(bytes, bytes_at(36, 4)); }
  [[nodiscard]] u32 wqe_index() const { return get(bytes, bytes_at(60, 2)); }
};

struct Ring {
  u32 number = 0;
  u64 buffer = 0;
  u64 record = 0;
  u32 log_size = 0;
  u32 count = 0;  // entries read or posted so far
};

struct Qp {
  u32 number = 0;
  Ring cq;
  Ring receives;
  Ring sends;
};

struct QpOptions {
  enum Type : u8 { rc = 0, uc = 1, ud = 2, general_services = 8, umr = 0xc } type = rc;
  const Ring* srq = nullptr;
  bool scatter_to_cqe = false;
  u32 rnr_retry = 7;
  u32 log_cq_size = 8;
  u32 rnr_timer = 12;
  bool blocks_own_multicast = false;
};

struct KeyOptions {
  u32 mode = 1;
  u64 start = 0;
  u64 size = 0;  // 0: unlimited
  u32 page_shift = 12;
  std::vector<u64> entries{};
  bool writable = true;
  bool free = false;
  bool ats = false;
  u32 other_pd = 0;
};

// Pages of RAM under a key whose virtual addresses are their bus addresses.
struct Region {
  Segment all;
  Bytes memory;

  [[nodiscard]] Segment at(u64 offset, u32 size) const {
    return {all.address + offset, all.key, size};
  }
};

// A zeroed input with its opcode set.
#define COMMAND(opcode, input) new_command(MLX5_CMD_OP_##opcode, IFC_BYTES(input))
std::vector<u8> new_command(u16 opcode, std::size_t size);

class Driver {
 public:
  explicit Driver(Settings settings = {});

  [[nodiscard]] Card& card() { return card_; }
  [[nodiscard]] u64 count(Counter counter) const { return card_.counters()[counter]; }
  [[nodiscard]] const MemoryFile& ram() const { return ram_; }
  [[nodiscard]] const MemoryFile& peer() const { return peer_; }
  [[nodiscard]] u64 allocate(u64 size);

  // Lets the model work while it has something due, for a bounded number of turns.
  void run(Duration wait = {}, unsigned max_turns = 10'000);
  [[nodiscard]] bool is_idle() { return card_.next_run() == kNever; }

  Reply execute(std::vector<u8> in, std::size_t out_size = 16);
  // For the commands that take nothing but an object's number.
  Reply execute_on(u16 opcode, u32 number, std::size_t out_size = 16);
  [[nodiscard]] std::optional<Entry> next_event();
  void resume(u64 token, bool error = false);
  [[nodiscard]] u64 read_register(Register offset);
  void write_register(Register offset, u64 value);

  [[nodiscard]] u32 create_key(const KeyOptions& options);
  [[nodiscard]] Region create_region(u32 pages, bool present = true);
  // These update a key's table as the kernel does, by UMR, and return the syndrome.
  u32 set_entries(u32 key, u32 first, std::vector<u64> words);
  // The two halves of that.
  void post_entries(u32 key, u32 first, std::vector<u64> words);
  [[nodiscard]] std::optional<Cqe> poll_umr() { return poll(umr_qp_.cq); }
  // A bit for each of the region's first 64 pages.
  u32 set_present(const Region& region, u64 pages);

  // From now on, queues are made as a process does with DEVX: each in a umem of its own.
  void open_user_context();
  [[nodiscard]] u32 last_umem() const { return last_umem_; }
  Reply change_group(u16 opcode, u32 qpn, const Gid& group);

  [[nodiscard]] Ring create_cq(u32 log_size);
  [[nodiscard]] std::optional<Cqe> poll(Ring& cq);
  void arm(const Ring& cq, bool solicited_only = false);

  [[nodiscard]] Ring create_srq(bool linked = true);
  // In the INIT state.
  [[nodiscard]] Qp create_qp(const QpOptions& options = {});
  void connect(const Qp& qp, u32 lid, u32 qpn, const QpOptions& options = {});
  // Describes a new ring of receives in a `wq` structure, which has room for one page.
  [[nodiscard]] Ring describe_work_queue(Bytes work_queue, bool linked);
  void post_receive(Ring& queue, std::initializer_list<Segment> segments, bool linked = false);
  void post_cyclic_shared_receive(Ring& queue, const Segment& segment);
  // Rings the doorbell, but does not run().
  void post_send(Qp& qp, const Wqe& wqe);
  void ring(u32 uar, u32 offset, u64 value);
  [[nodiscard]] u32 uar() const { return uar_; }

  // Called on each command and each WQE before the model sees it.
  std::function<void(std::vector<u8>&)> tamper;

 private:
  [[nodiscard]] Bytes at(u64 address) const { return tail(ram_.bytes(), address); }
  [[nodiscard]] Ring new_ring(u32 log_size, u64 bytes, u8 fill = 0);
  [[nodiscard]] std::optional<Entry> take(Ring& ring);
  // Returns the offset in the new umem of the ring's record. That of its buffer is kUmemLead.
  u64 register_umem(const Ring& ring);
  void write_word(u64 offset, u32 value);
  void chain_mailboxes(u64 first, std::size_t size);

  MemoryFile ram_{kRamSize};
  MemoryFile peer_{kPeerSize};
  Card card_;
  u64 next_free_;
  Time now_ = Time{} + std::chrono::hours(1);
  u32 uar_ = 0;
  u32 pd_ = 0;
  u32 uid_ = 0;
  u32 last_umem_ = 0;
  Ring eq_;
  Qp umr_qp_;
};

}  // namespace mlx5_model::test
