// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/paste.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/handle.hpp>

#include "doctor/limits.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

using namespace std::string_view_literals;

constexpr auto npos = std::string_view::npos;
/// Bytes that may start something to clean. lspci prints a few dozen for each function.
constexpr std::size_t most_marks = 1'000'000;

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string from_utf16(std::string_view bytes) {
  iconv_t opened = ::iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) throw_errno("decode UTF-16");
  const handle<void, ::iconv_close> converter(opened);
  std::string text(bytes.size() * 2, '\0');
  char* in = const_cast<char*>(bytes.data());  // iconv only reads it.
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  ::iconv(converter.get(), &in, &in_left, &out, &out_left);
  if (in_left != 0) throw std::runtime_error("it starts as UTF-16, but is damaged");
  text.resize(text.size() - out_left);
  return text;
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
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  std::string text = is_utf16 ? from_utf16(bytes) : std::string(bytes);
  if (text.find('\0') != npos) {
    throw std::runtime_error(
        "it has NUL bytes, so it is binary data, not text; if it is compressed, unpack it first");
  }
  if (text.starts_with("\ufeff")) text.erase(0, std::strlen("\ufeff"));
  return text;
}

std::string unify_line_ends(std::string_view text) {
  std::string unified;
  unified.reserve(text.size());
  std::size_t line_feed = text.find('\n');
  for (std::size_t start = 0, lines = 1; start < text.size(); ++lines) {
    require_within(lines, most_lines, "lines");
    if (line_feed < start) line_feed = text.find('\n', start);
    const std::string_view up_to_feed = text.substr(start, line_feed - start);
    const std::string_view line = up_to_feed.substr(0, up_to_feed.find('\r'));
    unified.append(line).push_back('\n');
    start += line.size();
    start += text.substr(start).starts_with("\r\n") ? 2 : 1;
  }
  return unified;
}

std::string clean_paste(const std::string& text) {
  // The last is Latin-1's no-break space, which in UTF-8 would follow a byte above 0x7f.
  constexpr std::array odd_spaces{"\u00a0"sv, "\u2002"sv, "\u2003"sv, "\u2009"sv,
                                  "\u202f"sv, "\u3000"sv, "&nbsp;"sv, "\xa0"sv};
  constexpr const char* first_bytes = "\033^\\[&>\xa0\xc2\xe2\xe3\xef";
  std::string clean;
  clean.reserve(text.size());
  std::size_t marks = 0;
  for (const char* next = text.c_str();;) {
    const std::size_t plain = std::strcspn(next, first_bytes);
    clean.append(next, plain);
    std::string_view rest(next + plain, text.c_str() + text.size());
    if (rest.empty()) return clean;
    require_within(++marks, most_marks, "brackets, escapes and special characters");

    const auto last = static_cast<unsigned char>(clean.empty() ? '\n' : clean.back());
    const bool within_character = rest.front() == '\xa0' && last >= 0x80;
    const bool dropped = (last == '\n' && (consume(rest, "> ") || consume(rest, ">"))) ||
                         consume_colour_code(rest) || consume(rest, "\u200b") ||
                         consume(rest, "\ufeff");
    if (!dropped && !within_character &&
        std::ranges::any_of(odd_spaces, [&](auto space) { return consume(rest, space); })) {
      clean += ' ';
    } else if (!dropped) {
      clean += rest.front();
      rest.remove_prefix(1);
    }
    next = rest.data();
  }
}

}  // namespace hmm_p2p::doctor
