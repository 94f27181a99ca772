// SPDX-License-Identifier: GPL-2.0
// The PCIe fabric as a device sees it. Every DMA of the model goes through here, and is counted
// here.
//
// QEMU describes the device's address space as DMA maps. With no IOMMU translating, these are RAM
// and the peers' BARs at their bus addresses. Behind a translating IOMMU they are the I/O page
// table, and the BARs vanish from them; but a switch routes a BAR's address before any IOMMU sees
// it. So the fabric remembers where each BAR was when translation began.
//
// As on PCIe, a write that reaches nothing is lost silently, and such a read fails.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/backing_files.hpp"
#include "device/extents.hpp"
#include "device/write_queue.hpp"

namespace pci_model {

enum class PeerRoute { through_switch, host_bridge, none };

// For tests of what happens when the path to a peer is broken.
struct PeerFaults {
  bool drop_writes = false;
  bool fail_reads = false;
};

struct DmaCounters {
  u64 payload_to_peer = 0;  // bytes, as are the next three
  u64 payload_from_peer = 0;
  u64 payload_to_ram = 0;
  u64 payload_from_ram = 0;
  u64 stray = 0;  // accesses that were lost, named as in Target, as are the next two
  u64 unrouted = 0;
  u64 injected = 0;
  u64 queued = 0;  // writes that reached a peer late
};

enum class Direction { read, write };

struct AtomicOperation {
  enum class Kind { compare_swap, fetch_add } kind;
  u64 swap_or_add;
  u64 compare;
  bool split = false;  // a read and then a write, between which others may change the word
};

class Fabric {
 public:
  Fabric(PeerRoute route, const std::vector<std::string>& peer_paths);

  // QEMU maps the BAR of another vfio-user device without its file. Such a BAR is known by its
  // size, and so only while no IOMMU translates.
  void add_vfio_peer(const std::string& path);

  // Replaces whatever the range held. With no file (fd < 0), DMA to any other range is stray.
  [[nodiscard]] bool map(u64 address, u64 size, int fd, u64 file_offset, bool writable);
  void unmap(u64 address, u64 size);
  void unmap_all() { maps_.clear(); }

  void inject(PeerFaults faults) { injected_ = faults; }
  // `starts_queue` is asked about each write of payload to a peer while none is queued. Later ones
  // queue behind it, until land_peer_writes() or a read of payload from any peer.
  void queue_peer_writes_if(std::function<bool()> starts_queue) {
    starts_queue_ = std::move(starts_queue);
  }
  void land_peer_writes() { queued_.land(); }
  [[nodiscard]] DmaCounters& counters() { return counters_; }

  // Queues, doorbell records, mailboxes, tables and headers.
  [[nodiscard]] bool read(u64 address, Bytes to);
  static void read(const Extents& from, Bytes to);
  void write(u64 address, ConstBytes from);
  void write(const Extents& to, ConstBytes from);
  // Loads an aligned word that the driver may be storing, before all later reads.
  [[nodiscard]] std::optional<u32> load_be32(u64 address);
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
  [[nodiscard]] const BackingFiles::File* find_vfio_peer(u64 size) const;
  void learn_bar(const BackingFiles::File& file, u64 address);
  [[nodiscard]] Extent route(u64 address, u64 size, Direction direction) const;
  [[nodiscard]] Extent route_to_peer(Extent extent, Direction direction) const;
  void store(Target target, u8* to, ConstBytes from);
  void count_lost(const Extent& extent, Direction direction);
  void count_payload(Target target, Direction direction, u64 size);

  DmaCounters counters_;
  PeerRoute peer_route_;
  BackingFiles files_;
  std::map<u64, Map> maps_;
  std::vector<Bar> bars_;
  std::vector<const BackingFiles::File*> vfio_peers_;
  PeerFaults injected_;
  std::function<bool()> starts_queue_;
  WriteQueue queued_;
};

}  // namespace pci_model
