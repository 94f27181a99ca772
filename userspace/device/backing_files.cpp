// SPDX-License-Identifier: GPL-2.0
#include "device/backing_files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <stdexcept>

#include "device/unique_fd.hpp"

namespace pci_model {
namespace {

BackingFiles::Identity identify_peer(const std::string& path) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) throw_errno("peer " + path);
  if (!S_ISREG(status.st_mode)) throw std::runtime_error("peer " + path + ": not a regular file");
  return {status.st_dev, status.st_ino};
}

}  // namespace

BackingFiles::BackingFiles(const std::vector<std::string>& peer_paths) {
  for (const std::string& path : peer_paths) peers_.push_back(identify_peer(path));
}

BackingFiles::~BackingFiles() {
  for (const File& file : files_) ::munmap(file.memory.data(), file.memory.size());
}

const BackingFiles::File* BackingFiles::find_or_map(int fd) {
  struct stat status = {};
  if (::fstat(fd, &status) != 0) return nullptr;
  const Identity identity{status.st_dev, status.st_ino};
  const auto size = static_cast<std::size_t>(status.st_size);
  for (const File& file : files_) {
    if (file.identity == identity && file.memory.size() == size) return &file;
  }

  const bool writable = (::fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
  void* memory = ::mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
  if (memory == MAP_FAILED) return nullptr;
  ::madvise(memory, size, MADV_DONTDUMP);
  const bool peer = std::ranges::find(peers_, identity) != peers_.end();
  files_.push_back({identity, {static_cast<u8*>(memory), size}, writable, peer});
  return &files_.back();
}

const BackingFiles::File& BackingFiles::open_peer(const std::string& path) {
  peers_.push_back(identify_peer(path));
  const UniqueFd fd(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  const File* file = fd ? find_or_map(fd.get()) : nullptr;
  if (file == nullptr) throw_errno("cannot map the peer " + path);
  return *file;
}

}  // namespace pci_model
