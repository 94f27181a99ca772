// SPDX-License-Identifier: GPL-2.0
#include "firmware/firmware_files.hpp"

#include <array>
#include <fstream>
#include <iterator>

#include "base/bits.hpp"
#include "device/unique_fd.hpp"

namespace amdgpu_model {
namespace {

// The driver's common_firmware_header. What each kind adds to it may be all zeros.
struct firmware_header {
  u32 file_size;
  u32 header_size;
  u16 header_major;
  u16 header_minor;
  u16 ip_major;
  u16 ip_minor;
  u32 code_version;
  u32 code_size;
  u32 code_offset;
  u32 crc32;
};

struct firmware_kind {
  const char* name;
  u16 header_major;
  u16 ip_major;
};

constexpr auto firmware_kinds = std::to_array<firmware_kind>({
    {"aldebaran_mec.bin", 1, 9},
    {"aldebaran_rlc.bin", 2, 9},
    {"aldebaran_sdma.bin", 1, 4},
});

std::string make_firmware(const firmware_kind& kind) {
  constexpr u32 part_size = 256;
  // A low version keeps the driver to the oldest forms of its packets.
  const firmware_header header{.file_size = 2 * part_size,
                               .header_size = part_size,
                               .header_major = kind.header_major,
                               .header_minor = 0,
                               .ip_major = kind.ip_major,
                               .ip_minor = 4,
                               .code_version = 1,
                               .code_size = part_size,
                               .code_offset = part_size,
                               .crc32 = 0};
  std::string contents(header.file_size, '\0');
  std::ranges::copy(bytes_of(header), contents.begin());
  return contents;
}

bool holds(const std::filesystem::path& path, const std::string& contents) {
  std::ifstream file(path, std::ios::binary);
  return std::string(std::istreambuf_iterator<char>(file), {}) == contents;
}

}  // namespace

void write_firmware_files(const std::filesystem::path& directory) {
  const std::filesystem::path folder = directory / "amdgpu";
  for (const firmware_kind& kind : firmware_kinds) {
    const std::filesystem::path path = folder / kind.name;
    if (std::filesystem::exists(path) && !holds(path, make_firmware(kind))) {
      throw std::runtime_error(path.string() + " exists, and is not the model's");
    }
  }
  std::filesystem::create_directories(folder);
  for (const firmware_kind& kind : firmware_kinds) {
    std::ofstream file(folder / kind.name, std::ios::binary);
    if (!(file << make_firmware(kind) << std::flush)) {
      throw_errno("cannot write " + (folder / kind.name).string());
    }
  }
}

}  // namespace amdgpu_model
