// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>
#include <string>

namespace hmm_p2p::inline support {

/// Empty if there are over `largest` bytes. An error calls the file `name`.
[[nodiscard]] std::optional<std::string> read_to_end(int fd, std::size_t largest,
                                                     const std::string& name);
/// Throws if the file is over 64 MiB.
[[nodiscard]] std::string read_file(const std::string& path);
/// For a file that may be absent or forbidden.
[[nodiscard]] std::string read_file_or_nothing(const std::string& path);
/// A reader sees the old contents or the new, never a part.
void replace_file(const std::string& path, const std::string& contents);
/// The file that execvp() would run. Empty if a search of PATH finds none.
[[nodiscard]] std::string find_in_path(const std::string& program);

}  // namespace hmm_p2p::inline support
