// SPDX-License-Identifier: GPL-2.0
#include "bench/text.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/file_descriptor.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <sstream>

namespace hmm_p2p::bench {

std::string read_file(const std::string& path) {
  constexpr std::size_t largest = std::size_t{64} << 20;
  const file_descriptor file(path, O_RDONLY);
  std::string contents;
  std::array<char, 4096> block{};
  while (const ssize_t length = ::read(file.get(), block.data(), block.size())) {
    if (length < 0) throw_errno("read " + path);
    contents.append(block.data(), static_cast<std::size_t>(length));
    if (contents.size() > largest) throw error(EFBIG, path + " is larger than 64 MiB");
  }
  return contents;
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

std::string field_of(const std::string& text, const std::string& key) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(key)) continue;
    const std::size_t colon = line.find_first_not_of(" \t", key.size());
    if (colon == std::string::npos || line[colon] != ':') continue;
    return line.erase(0, line.find_first_not_of(" \t", colon + 1));
  }
  return {};
}

std::string count_text(std::optional<std::uint64_t> value) {
  if (!value) return "unknown";
  std::string text = std::to_string(*value);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string figure_text(double value) {
  if (value < 0) return "-" + figure_text(-value);
  if (value == 0 || value >= 100)
    return count_text(static_cast<std::uint64_t>(std::llround(value)));
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*f",
                2 - static_cast<int>(std::floor(std::log10(value))), value);
  return text.data();
}

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return text;
}

std::string align(const table& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += i == 0 ? row[i] + padding : "  " + padding + row[i];
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace hmm_p2p::bench
