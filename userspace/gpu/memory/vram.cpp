// SPDX-License-Identifier: GPL-2.0
#include "memory/vram.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <bit>
#include <stdexcept>

namespace amdgpu_model {
namespace {

constexpr u64 smallest_vram = u64{64} << 20;
constexpr u64 largest_vram = u64{64} << 30;

}  // namespace

vram::vram(const std::string& path) : file_(::open(path.c_str(), O_RDWR | O_CLOEXEC)) {
  struct stat status = {};
  if (!file_ || ::fstat(fd(), &status) != 0) throw_errno("VRAM " + path);
  const auto size = static_cast<u64>(status.st_size);
  if (!std::has_single_bit(size) || size < smallest_vram || size > largest_vram) {
    throw std::runtime_error("VRAM " + path +
                             ": its size must be a power of two, 64 MiB to 64 GiB");
  }
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0);
  if (memory == MAP_FAILED) throw_errno("cannot map the VRAM " + path);
  ::madvise(memory, size, MADV_DONTDUMP);
  bytes_ = {static_cast<u8*>(memory), size};
}

vram::~vram() { ::munmap(bytes_.data(), bytes_.size()); }

void vram::lose_contents() const {
  if (::madvise(bytes_.data(), bytes_.size(), MADV_REMOVE) != 0) std::ranges::fill(bytes_, 0);
}

}  // namespace amdgpu_model
