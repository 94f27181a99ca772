// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <sys/mman.h>

#include <string>

#include "device/bytes.hpp"
#include "device/unique_fd.hpp"

namespace pci_model::test {

// Stands in for the file behind guest RAM or a BAR.
class MemoryFile {
 public:
  explicit MemoryFile(std::size_t size) : fd_(::memfd_create("memory", MFD_CLOEXEC)) {
    if (!fd_ || ::ftruncate(fd(), static_cast<off_t>(size)) != 0) throw_errno("memfd");
    void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0);
    if (memory == MAP_FAILED) throw_errno("mmap");
    bytes_ = {static_cast<u8*>(memory), size};
  }
  explicit MemoryFile(ConstBytes content) : MemoryFile(content.size()) {
    copy_bytes(bytes_, content);
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { ::munmap(bytes_.data(), bytes_.size()); }

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(fd()); }
  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  UniqueFd fd_;
  Bytes bytes_;
};

}  // namespace pci_model::test
