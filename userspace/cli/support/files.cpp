// SPDX-License-Identifier: GPL-2.0
#include "support/files.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/file_descriptor.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <sstream>

namespace hmm_p2p::inline support {

std::optional<std::string> read_to_end(int fd, std::size_t largest, const std::string& name) {
  std::string contents;
  std::array<char, 4096> block{};
  while (contents.size() <= largest) {
    const ssize_t length = ::read(fd, block.data(), block.size());
    if (length == 0) return contents;
    if (length < 0 && errno != EINTR) throw_errno("read " + name);
    if (length > 0) contents.append(block.data(), static_cast<std::size_t>(length));
  }
  return std::nullopt;
}

std::string read_file(const std::string& path) {
  const file_descriptor file(path, O_RDONLY);
  auto contents = read_to_end(file.get(), std::size_t{64} << 20, path);
  if (!contents) throw error(EFBIG, path + " is larger than 64 MiB");
  return std::move(*contents);
}

std::string read_file_or_nothing(const std::string& path) {
  try {
    return read_file(path);
  } catch (const error&) {
    return {};
  }
}

void replace_file(const std::string& path, const std::string& contents) {
  struct stat existing{};
  if (::lstat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    throw error(EINVAL, "cannot replace " + path + ": it is not a regular file");
  }
  const std::string draft = path + "." + std::to_string(::getpid()) + ".part";
  const file_descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) throw_errno("write to " + path);
  errno = ENOSPC;  // A short write sets none.
  if (::write(file.get(), contents.data(), contents.size()) != std::ssize(contents) ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    throw_errno("write to " + path, cause);
  }
}

std::string find_in_path(const std::string& program) {
  if (program.find('/') != std::string::npos) return program;
  const char* search_path = std::getenv("PATH");
  std::istringstream directories(search_path != nullptr ? search_path : "/bin:/usr/bin");
  for (std::string directory; std::getline(directories, directory, ':');) {
    std::string path = std::filesystem::path(directory) / program;
    if (::access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

}  // namespace hmm_p2p::inline support
