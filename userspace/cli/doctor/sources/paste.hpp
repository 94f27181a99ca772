// SPDX-License-Identifier: GPL-2.0
// Text as people save it or paste it.
#pragma once

#include <string>
#include <string_view>

namespace hmm_p2p::doctor {

/// UTF-8 with LF line ends, from UTF-8 or UTF-16 with any line ends. Throws if it is not text.
[[nodiscard]] std::string decode_text(std::string_view bytes);
/// Undoes what terminals and web pages add: colour codes, odd spaces and quoting.
[[nodiscard]] std::string clean_paste(std::string_view text);

}  // namespace hmm_p2p::doctor
