// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <sys/types.h>

#include <deque>
#include <string>
#include <vector>

#include "device/bytes.hpp"

namespace pci_model {

// The files behind guest RAM and behind peers' BARs. Each is mapped once and whole, so that a DMA
// map costs no system call but fstat(), however many of them a vIOMMU sends.
class BackingFiles {
 public:
  struct Identity {
    dev_t device;
    ino_t inode;
    bool operator==(const Identity&) const = default;
  };

  struct File {
    Identity identity;
    Bytes memory;
    bool writable;
    bool peer;
  };

  explicit BackingFiles(const std::vector<std::string>& peer_paths);
  BackingFiles(const BackingFiles&) = delete;
  BackingFiles& operator=(const BackingFiles&) = delete;
  ~BackingFiles();

  // Null if the file cannot be mapped.
  [[nodiscard]] const File* find_or_map(int fd);
  // A peer's file that QEMU will not pass.
  [[nodiscard]] const File& open_peer(const std::string& path);

 private:
  std::vector<Identity> peers_;
  std::deque<File> files_;
};

}  // namespace pci_model
