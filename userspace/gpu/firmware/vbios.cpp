// SPDX-License-Identifier: GPL-2.0
#include "firmware/vbios.hpp"

#include <string_view>

#include "base/registers.hpp"

namespace amdgpu_model {
namespace {

constexpr std::size_t vbios_size = 2048;
constexpr std::size_t vbios_block = 512;

// Where this image has its parts. A list is a table of 16-bit offsets, with 0 for what is absent.
constexpr u16 part_number = 0x80;
constexpr u16 rom_header = 0x100;
constexpr u16 command_list = 0x140;
constexpr u16 data_list = 0x200;
constexpr u16 firmware_info = 0x280;
constexpr u16 gfx_info = 0x300;

struct table_header {
  u16 size;
  u8 format_revision;
  u8 content_revision;
};

class rom_image {
 public:
  template <typename T>
  void put(std::size_t offset, const T& value) {
    copy_bytes(tail(bytes, offset), bytes_of(value));
  }
  void put_text(std::size_t offset, std::string_view text) {
    std::ranges::copy(text, &bytes[offset]);
  }
  void add_data_table(unsigned number, u16 offset, table_header header) {
    put(data_list + sizeof(table_header) + number * sizeof(u16), offset);
    put(offset, header);
  }

  std::vector<u8> bytes = std::vector<u8>(vbios_size);
};

void add_headers(rom_image& rom) {
  rom.put<u16>(0x00, 0xaa55);
  rom.put<u8>(0x02, vbios_size / vbios_block);
  rom.put_text(0x30, " 761295520");
  rom.put(0x48, rom_header);
  rom.put_text(0x50, "01/01/26 00:00");
  rom.put(0x6e, part_number);
  rom.put_text(part_number, "amdgpu-model");

  rom.put(rom_header, table_header{0x28, 2, 2});
  rom.put_text(rom_header + 0x04, "ATOM");
  rom.put(rom_header + 0x1e, command_list);
  rom.put(rom_header + 0x20, data_list);
  rom.put(command_list, table_header{0xa6, 2, 1});
  rom.put(data_list, table_header{0x4a, 2, 1});
}

// atom_firmware_info_v3_1. It claims no capability, and so no ECC.
void add_firmware_info(rom_image& rom) {
  rom.add_data_table(4, firmware_info, {0x48, 3, 1});
  rom.put(firmware_info + 0x18, reg::bios_scratch_0);
}

// atom_gfx_info_v2_4. amdkfd divides by these counts, though nothing runs on the units.
void add_gfx_info(rom_image& rom) {
  rom.add_data_table(14, gfx_info, {0x48, 2, 4});
  rom.put<u8>(gfx_info + 0x06, 1);    // shader engines
  rom.put<u8>(gfx_info + 0x08, 4);    // compute units in an array
  rom.put<u8>(gfx_info + 0x09, 1);    // arrays in an engine
  rom.put<u8>(gfx_info + 0x0a, 1);    // render back ends
  rom.put<u8>(gfx_info + 0x0b, 1);    // texture caches
  rom.put<u16>(gfx_info + 0x36, 64);  // lanes in a wave
  rom.put<u16>(gfx_info + 0x38, 8);   // waves on a SIMD
  rom.put<u16>(gfx_info + 0x3a, 64);  // KiB of local data share
  rom.put<u8>(gfx_info + 0x3f, 32);   // scratch slots in a compute unit
}

}  // namespace

std::vector<u8> make_vbios() {
  rom_image rom;
  add_headers(rom);
  add_firmware_info(rom);
  add_gfx_info(rom);
  return rom.bytes;
}

}  // namespace amdgpu_model
