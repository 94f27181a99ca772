// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/paste.hpp"

#include "support/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

using namespace std::string_view_literals;

constexpr auto npos = std::string_view::npos;

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string from_utf16(std::string_view bytes) {
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw std::runtime_error("it is UTF-16, which this system cannot convert");
  }
  std::string input(bytes);
  std::string output(bytes.size() * 2, '\0');
  char* in = input.data();
  char* out = output.data();
  std::size_t in_left = input.size();
  std::size_t out_left = output.size();
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  if (in_left != 0) throw std::runtime_error("it starts as UTF-16, but is damaged");
  output.resize(output.size() - out_left);
  return output;
}

/// Pastes often lose the escape character, or spell it out.
bool consume_colour_code(std::string_view& text) {
  std::string_view rest = text;
  const bool escaped = consume(rest, "\033") || consume(rest, "^[") || consume(rest, "\\033") ||
                       consume(rest, "\\x1b") || consume(rest, "\\e") || consume(rest, "\u241b") ||
                       consume(rest, "\ufffd");
  if (!consume(rest, "[")) return false;
  const std::size_t end = rest.substr(0, 32).find_first_not_of("0123456789;?");
  if (end == npos || !(escaped || (end > 0 && rest[end] == 'm'))) return false;
  text = rest.substr(end + 1);
  return true;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b") ||
      bytes.starts_with("\xfd"
                        "7zXZ") ||
      bytes.starts_with("PK\x03\x04")) {
    throw std::runtime_error("it is compressed; unpack it first");
  }
  std::string converted;
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    converted = from_utf16(bytes);
    bytes = converted;
  }
  consume(bytes, "\ufeff");
  if (bytes.find('\0') != npos) throw std::runtime_error("it is binary data, not text");

  std::string text;
  text.reserve(bytes.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r') {
      text += bytes[i];
    } else if (!bytes.substr(i + 1).starts_with('\n')) {
      text += '\n';
    }
  }
  return text;
}

std::string clean_paste(std::string_view text) {
  constexpr std::array odd_spaces{"\u00a0"sv, "\u2002"sv, "\u2003"sv, "\u2009"sv,
                                  "\u202f"sv, "\u3000"sv, "&nbsp;"sv};
  std::string clean;
  clean.reserve(text.size());
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text.front());
    const bool at_line_start = clean.empty() || clean.back() == '\n';
    if (at_line_start && (consume(text, "> ") || consume(text, ">"))) continue;
    if (first >= 0x80 || contains("\033^\\[&", text.substr(0, 1))) {
      if (consume_colour_code(text) || consume(text, "\u200b") || consume(text, "\ufeff")) continue;
      const bool latin1_space =
          first == 0xa0 && (clean.empty() || static_cast<unsigned char>(clean.back()) < 0x80);
      if (std::ranges::any_of(odd_spaces, [&](auto space) { return consume(text, space); }) ||
          (latin1_space && consume(text, "\xa0"))) {
        clean += ' ';
        continue;
      }
    }
    clean += text.front();
    text.remove_prefix(1);
  }
  return clean;
}

}  // namespace hmm_p2p::doctor
