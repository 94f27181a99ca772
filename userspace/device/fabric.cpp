// SPDX-License-Identifier: GPL-2.0
#include "device/fabric.hpp"

#include <endian.h>

#include <atomic>
#include <bit>
#include <cinttypes>
#include <cstring>
#include <stdexcept>

#include "device/log.hpp"

namespace pci_model {
namespace {

template <typename T>
bool is_aligned(const u8* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer) % sizeof(T) == 0;
}

}  // namespace

Fabric::Fabric(PeerRoute route, const std::vector<std::string>& peer_paths)
    : peer_route_(route), files_(peer_paths) {}

void Fabric::add_vfio_peer(const std::string& path) {
  const BackingFiles::File& file = files_.open_peer(path);
  if (!std::has_single_bit(file.memory.size()) || find_vfio_peer(file.memory.size()) != nullptr) {
    throw std::runtime_error("peer " + path +
                             ": its size must be a power of two that no other vfio peer has");
  }
  vfio_peers_.push_back(&file);
}

const BackingFiles::File* Fabric::find_vfio_peer(u64 size) const {
  const auto found =
      std::ranges::find(vfio_peers_, size, [](const auto* file) { return file->memory.size(); });
  return found != vfio_peers_.end() ? *found : nullptr;
}

bool Fabric::map(u64 address, u64 size, int fd, u64 file_offset, bool writable) {
  if (size == 0 || address + size < address) return false;
  unmap(address, size);
  const BackingFiles::File* file = fd < 0 ? find_vfio_peer(size) : files_.find_or_map(fd);
  if (fd < 0 && (file == nullptr || translating() || address % size != 0)) return true;
  if (file == nullptr || file_offset > file->memory.size() ||
      size > file->memory.size() - file_offset) {
    return false;
  }
  maps_[address] = {size, &file->memory[file_offset], writable && file->writable, file->peer};
  if (file->peer && !translating()) learn_bar(*file, address - file_offset);
  return true;
}

void Fabric::unmap(u64 address, u64 size) {
  if (size == 0) return;
  const u64 end = address + std::min(size, ~address);
  auto it = maps_.upper_bound(address);
  if (it != maps_.begin()) --it;
  while (it != maps_.end() && it->first < end) {
    const auto [start, old] = *it;
    if (start + old.size <= address) {
      ++it;
      continue;
    }
    it = maps_.erase(it);
    if (start < address) maps_[start] = {address - start, old.host, old.writable, old.peer};
    if (start + old.size > end) {
      maps_[end] = {start + old.size - end, old.host + (end - start), old.writable, old.peer};
    }
  }
}

// Untranslated, the address space starts with RAM. Linux never hands out I/O virtual address 0.
bool Fabric::translating() const { return maps_.empty() || maps_.begin()->first != 0; }

void Fabric::learn_bar(const BackingFiles::File& file, u64 address) {
  std::erase_if(bars_, [&](const Bar& bar) { return bar.file == &file; });
  bars_.push_back({&file, address});
}

Extent Fabric::route(u64 address, u64 size, Direction direction) const {
  if (peer_route_ == PeerRoute::through_switch && translating()) {
    for (const Bar& bar : bars_) {
      const Bytes memory = bar.file->memory;
      const u64 offset = address - bar.address;
      if (offset >= memory.size() || !bar.file->writable) continue;
      return route_to_peer(
          {Target::peer, &memory[offset], std::min(size, memory.size() - offset), address},
          direction);
    }
  }

  const auto next = maps_.upper_bound(address);
  if (next != maps_.begin()) {
    const auto& [start, map] = *std::prev(next);
    const u64 offset = address - start;
    if (offset < map.size && (map.writable || direction == Direction::read)) {
      const Extent extent{map.peer ? Target::peer : Target::ram, map.host + offset,
                          std::min(size, map.size - offset), address};
      return map.peer ? route_to_peer(extent, direction) : extent;
    }
  }
  return {Target::stray, nullptr, std::min(size, kPageSize - address % kPageSize), address};
}

Extent Fabric::route_to_peer(Extent extent, Direction direction) const {
  const bool broken = direction == Direction::write ? injected_.drop_writes : injected_.fail_reads;
  if (peer_route_ == PeerRoute::none) {
    return {Target::unrouted, nullptr, extent.size, extent.bus_address};
  }
  if (broken) return {Target::injected, nullptr, extent.size, extent.bus_address};
  return extent;
}

void Fabric::store(Target target, u8* to, ConstBytes from) {
  if (target == Target::peer && starts_queue_ && (!queued_.empty() || starts_queue_())) {
    ++counters_.queued;
    queued_.push(to, from);
  } else {
    copy_in_order(to, from);
  }
}

void Fabric::count_lost(const Extent& extent, Direction direction) {
  const char* verb = direction == Direction::write ? "write" : "read";
  if (extent.target == Target::injected) {
    ++counters_.injected;
  } else if (extent.target == Target::unrouted) {
    ++counters_.unrouted;
    warn("no route for a peer %s at %#" PRIx64, verb, extent.bus_address);
  } else {
    ++counters_.stray;
    warn("stray DMA: %s of %" PRIu64 " bytes at %#" PRIx64, verb, extent.size, extent.bus_address);
  }
}

void Fabric::count_payload(Target target, Direction direction, u64 size) {
  const bool to = direction == Direction::write;
  if (target == Target::ram) {
    (to ? counters_.payload_to_ram : counters_.payload_from_ram) += size;
  } else if (target == Target::peer) {
    (to ? counters_.payload_to_peer : counters_.payload_from_peer) += size;
  }
}

bool Fabric::read(u64 address, Bytes to) {
  while (!to.empty()) {
    const Extent extent = route(address, to.size(), Direction::read);
    if (extent.host == nullptr) {
      count_lost(extent, Direction::read);
      return false;
    }
    std::memcpy(to.data(), extent.host, extent.size);
    to = to.subspan(extent.size);
    address += extent.size;
  }
  return true;
}

void Fabric::read(const Extents& from, Bytes to) {
  for (const Extent& extent : from.pieces()) {
    copy_bytes(to, {extent.host, extent.size});
    to = tail(to, extent.size);
  }
}

void Fabric::write(u64 address, ConstBytes from) {
  while (!from.empty()) {
    const Extent extent = route(address, from.size(), Direction::write);
    if (extent.host == nullptr) {
      count_lost(extent, Direction::write);
    } else {
      std::memcpy(extent.host, from.data(), extent.size);
    }
    from = from.subspan(extent.size);
    address += extent.size;
  }
}

void Fabric::write(const Extents& to, ConstBytes from) {
  for (const Extent& extent : to.pieces()) {
    if (extent.host == nullptr) {
      count_lost(extent, Direction::write);
    } else {
      store(extent.target, extent.host, from.first(std::min<u64>(from.size(), extent.size)));
    }
    from = tail(from, extent.size);
  }
}

std::optional<u32> Fabric::load_be32(u64 address) {
  const Extent extent = route(address, sizeof(u32), Direction::read);
  if (extent.host == nullptr || extent.size != sizeof(u32) || !is_aligned<u32>(extent.host)) {
    count_lost(extent, Direction::read);
    return std::nullopt;
  }
  const std::atomic_ref word(*reinterpret_cast<u32*>(extent.host));
  return be32toh(word.load(std::memory_order_acquire));
}

void Fabric::publish(u64 address, u8 value) {
  const Extent extent = route(address, 1, Direction::write);
  if (extent.host == nullptr) {
    count_lost(extent, Direction::write);
  } else {
    std::atomic_ref(*extent.host).store(value, std::memory_order_release);
  }
}

bool Fabric::resolve(u64 address, u64 size, Direction direction, Extents& extents) {
  while (size > 0) {
    const Extent extent = route(address, size, direction);
    if (extent.host == nullptr && direction == Direction::read) {
      count_lost(extent, direction);
      return false;
    }
    extents.append(extent);
    address += extent.size;
    size -= extent.size;
  }
  return true;
}

u64 Fabric::copy(const Extents& to, const Extents& from) {
  const u64 total = std::min(to.size(), from.size());
  auto sink = to.pieces().begin();
  auto source = from.pieces().begin();
  u64 sink_offset = 0;
  u64 source_offset = 0;
  for (u64 left = total; left > 0;) {
    const u64 size = std::min(sink->size - sink_offset, source->size - source_offset);
    if (source->target == Target::peer) land_peer_writes();
    if (sink->host != nullptr) {
      store(sink->target, sink->host + sink_offset, {source->host + source_offset, size});
    } else if (sink_offset == 0) {
      count_lost(*sink, Direction::write);
    }
    count_payload(source->target, Direction::read, size);
    count_payload(sink->target, Direction::write, size);
    left -= size;
    sink_offset += size;
    source_offset += size;
    if (sink_offset == sink->size) {
      ++sink;
      sink_offset = 0;
    }
    if (source_offset == source->size) {
      ++source;
      source_offset = 0;
    }
  }
  return total;
}

std::optional<u64> Fabric::execute(const AtomicOperation& operation, const Extents& word) {
  if (word.pieces().size() != 1 || word.size() != sizeof(u64)) return std::nullopt;
  const Extent& written = word.pieces().front();
  const Extent read = route(written.bus_address, sizeof(u64), Direction::read);
  if (read.host == nullptr) {
    count_lost(read, Direction::read);
    return std::nullopt;
  }
  if (read.size != sizeof(u64) || !is_aligned<u64>(read.host)) return std::nullopt;

  if (read.target == Target::peer) land_peer_writes();
  count_payload(read.target, Direction::read, sizeof(u64));
  const std::atomic_ref value(*reinterpret_cast<u64*>(read.host));
  if (written.host == nullptr) {
    count_lost(written, Direction::write);
    return value.load();
  }
  count_payload(written.target, Direction::write, sizeof(u64));
  const bool adds = operation.kind == AtomicOperation::Kind::fetch_add;
  if (operation.split) {
    const u64 old = value.load();
    const u64 result = adds                       ? old + operation.swap_or_add
                       : old == operation.compare ? operation.swap_or_add
                                                  : old;
    store(written.target, written.host, bytes_of(result));
    return old;
  }
  if (adds) return value.fetch_add(operation.swap_or_add);
  u64 old = operation.compare;
  value.compare_exchange_strong(old, operation.swap_or_add);
  return old;
}

}  // namespace pci_model
