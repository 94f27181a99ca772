// SPDX-License-Identifier: GPL-2.0
// Turns the addresses that engines use into VRAM offsets and bus addresses, and moves the bytes.
//
// An address belongs to a VMID. VMID 0 is the kernel's: it has VRAM at a fixed address, and reaches
// RAM through the GART, a flat table. Any other VMID is a process's, with four levels of tables.
// Nothing is cached, so an entry is in force as soon as it is written.
#pragma once

#include "base/counters.hpp"
#include "base/register_file.hpp"
#include "memory/vram.hpp"

namespace amdgpu_model {

inline constexpr u32 kernel_vmid = 0;
inline constexpr u64 vram_gpu_address = u64{0x8000} << 24;

struct gpu_address {
  u32 vmid;
  u64 value;

  [[nodiscard]] gpu_address operator+(u64 bytes) const { return {vmid, value + bytes}; }
  [[nodiscard]] u64 left_in_page() const { return kPageSize - value % kPageSize; }
};

/// Thrown for an address that the tables do not let an engine use.
struct page_fault {
  gpu_address address;
  Direction direction;
  bool retry;  ///< the engine is to wait for the driver, and then try again
};

/// Where a translated address leads.
struct location {
  bool in_ram;
  u64 address;  ///< a bus address, or an offset in VRAM
};

class memory_hub {
 public:
  memory_hub(register_file& registers, const vram& memory, Fabric& fabric, counters& counts);

  /// Holds to the end of the 4 KiB page.
  [[nodiscard]] location translate(gpu_address address, Direction direction);

  /// Where nothing answers, a write is lost and a read gives all ones. Both count as stray.
  void read(location from, Bytes to);
  void write(location to, ConstBytes from);

  /// The pages before one that faults are done. A write follows all earlier ones.
  void read(gpu_address from, Bytes to);
  void write(gpu_address to, ConstBytes from);

  template <typename T, typename Address>
  [[nodiscard]] T load(Address from) {
    T value{};
    read(from, writable_bytes_of(value));
    return value;
  }

 private:
  struct leaf {
    u64 entry;  ///< 0 if the tables have none
    u64 offset;
  };

  [[nodiscard]] leaf look_up_gart(u64 address);
  [[nodiscard]] leaf walk(gpu_address address);
  [[nodiscard]] u64 load_entry(u64 table, u64 index);
  [[nodiscard]] Bytes in_vram(u64 offset, u64 size);
  [[nodiscard]] location indexed_vram() const;

  register_file& registers_;
  const vram& vram_;
  Fabric& fabric_;
};

}  // namespace amdgpu_model
