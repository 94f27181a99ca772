// SPDX-License-Identifier: GPL-2.0
#include "run/program.hpp"

#include "support/files.hpp"

#include <hmm_p2p/file_descriptor.hpp>

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace hmm_p2p::run {
namespace {

bool is_static(const std::string& path) {
  const file_descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto read = [&](auto& into, std::uint64_t offset) {
    return ::pread(file.get(), &into, sizeof(into), static_cast<off_t>(offset)) == sizeof(into);
  };
  ElfW(Ehdr) header{};
  ElfW(Phdr) segment{};
  if (!read(header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_phentsize != sizeof(segment)) {
    return false;
  }
  for (unsigned index = 0; index < header.e_phnum; ++index) {
    if (!read(segment, header.e_phoff + index * sizeof(segment)) || segment.p_type == PT_INTERP) {
      return false;
    }
  }
  return true;
}

bool gains_privilege(const std::string& path, const struct stat& file) {
  return ((file.st_mode & S_ISUID) != 0 && file.st_uid != ::getuid()) ||
         ((file.st_mode & S_ISGID) != 0 && file.st_gid != ::getgid()) ||
         (::getuid() != 0 && ::getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

}  // namespace

std::optional<std::string> why_out_of_reach(const std::string& program) {
  const std::string path = find_in_path(program);
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  if (is_static(path)) return "is statically linked";
  if (gains_privilege(path, file)) return "gains privileges when it starts";
  return std::nullopt;
}

bool polls_its_buffer(std::span<char* const> command) {
  const auto ends_without_polling = [](std::string_view word) {
    return word == "--write_with_imm" || word == "-h" || word == "--help" || word == "-V" ||
           word == "--version";
  };
  return std::filesystem::path(command.front()).filename() == "ib_write_lat" &&
         std::ranges::none_of(command, ends_without_polling);
}

}  // namespace hmm_p2p::run
