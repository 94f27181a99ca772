// SPDX-License-Identifier: GPL-2.0
// Text as people save it or paste it.
#pragma once

#include <string>
#include <string_view>

namespace hmm_p2p::doctor {

/// iconv decodes what has UTF-16's byte order mark, as PowerShell's files do. Other bytes stay as
/// they are, since the formats are made of ASCII. Throws if it is not text.
[[nodiscard]] std::string decode_text(std::string_view bytes);
/// Ends every line with LF. Throws if there are too many.
[[nodiscard]] std::string unify_line_ends(std::string_view text);
/// Undoes what terminals and web pages add: colour codes, odd spaces and quoting.
[[nodiscard]] std::string clean_paste(const std::string& text);

}  // namespace hmm_p2p::doctor
