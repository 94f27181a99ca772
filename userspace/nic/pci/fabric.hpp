// SPDX-License-Identifier: GPL-2.0
// The PCIe fabric as the NIC sees it. Every DMA of the model goes through here, and is counted
// here.
//
// QEMU describes the NIC's address space as DMA maps. With no IOMMU translating, these are RAM and
// the peers' BARs at their bus addresses. Behind a translating IOMMU they are the I/O page table,
// and the BARs vanish from them; but a switch routes a BAR's address before any IOMMU sees it. So
// the fabric remembers where each BAR was when translation began.
//
// As on PCIe, a write that reaches nothing is lost silently, and such a read fails.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/counters.hpp"
#include "pci/backing_files.hpp"
#include "pci/extents.hpp"
#include "settings.hpp"

namespace mlx5_model {

enum class Direction { read, write };

struct AtomicOperation {
  enum class Kind { compare_swap, fetch_add } kind;
  u64 swap_or_add;
  u64 compare;
};

class Fabric {
 public:
  Fabric(Counters& counters, PeerRoute route, const std::vector<std::string>& peer_paths);

  // Replaces whatever the range held. With no file (fd < 0), DMA to it is stray.
  [[nodiscard]] bool map(u64 address, u64 size, int fd, u64 file_offset, bool writable);
  void unmap(u64 address, u64 size);
  void unmap_all() { maps_.clear(); }

  void set_injected(u64 faults) { injected_ = faults; }
  [[nodiscard]] u64 injected() const { return injected_; }

  // Queues, doorbell records, mailboxes, tables and headers.
  [[nodiscard]] bool read(u64 address, Bytes to);
  static void read(const Extents& from, Bytes to);
  void write(u64 address, ConstBytes from);
  void write(const Extents& to, ConstBytes from);
  [[nodiscard]] std::optional<u32> read_doorbell_record(u64 address);
  // Stores an ownership byte, after all earlier writes.
  void publish(u64 address, u8 value);

  // Payload. resolve() appends to a list, and fails only for a read.
  [[nodiscard]] bool resolve(u64 address, u64 size, Direction direction, Extents& extents);
  // Copies as many bytes as the shorter list has, the last byte last.
  u64 copy(const Extents& to, const Extents& from);
  // Returns the word's old value. `word` was resolved for writing.
  [[nodiscard]] std::optional<u64> execute(const AtomicOperation& operation, const Extents& word);

 private:
  struct Map {
    u64 size;
    u8* host;
    bool writable;
    bool peer;
  };

  struct Bar {
    const BackingFiles::File* file;
    u64 address;
  };

  [[nodiscard]] bool translating() const;
  void learn_bar(const BackingFiles::File& file, u64 address);
  [[nodiscard]] Extent route(u64 address, u64 size, Direction direction) const;
  [[nodiscard]] Extent route_to_peer(Extent extent, Direction direction) const;
  void count_lost(const Extent& extent, Direction direction);
  void count_payload(Target target, Direction direction, u64 size);

  Counters& counters_;
  PeerRoute peer_route_;
  BackingFiles files_;
  std::map<u64, Map> maps_;
  std::vector<Bar> bars_;
  u64 injected_ = kInjectNothing;
};

}  // namespace mlx5_model
