// SPDX-License-Identifier: GPL-2.0
#include "stream/protocol.hpp"

#include "support/text.hpp"

#include <hmm_p2p/error.hpp>

#include <endian.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace hmm_p2p::stream {
namespace {

constexpr std::string_view greeting = "hmm-p2p-stream-1";
constexpr std::string_view refused = "refused ";

void expect(bool understood, const std::string& line) {
  constexpr std::size_t quoted = 60;
  if (understood) return;
  throw error(EPROTO, "the other end is not this version of hmm-p2p stream: it said '" +
                          printable(line.substr(0, quoted)) + "'");
}

template <typename... Fields>
std::string join(const Fields&... fields) {
  std::ostringstream line;
  const char* separator = "";
  ((line << std::exchange(separator, " ") << fields), ...);
  return line.str();
}

template <typename... Fields>
void split(const std::string& line, Fields&... fields) {
  std::istringstream words(line);
  (words >> ... >> fields);
  expect(!words.fail() && words.eof() && line.find(" -") == std::string::npos, line);
}

}  // namespace

const char* to_string(transport kind) noexcept { return kind == transport::rc ? "rc" : "ud"; }

packet_header packet_header::swapped() const noexcept {
  return {htole64(frame), htole64(checksum), htole32(frame_size), htole32(offset)};
}

frame_layout frame_layout::of(transport kind, std::size_t frame_size, std::uint32_t mtu) {
  static_assert(sizeof(packet_header) <= cell_alignment);
  if (kind == transport::rc) return {frame_size, frame_size};
  return {frame_size, std::min(frame_size, mtu - cell_alignment)};
}

std::string offer::to_string() const {
  return join(greeting, stream::to_string(kind), frame_size, sender.to_string());
}

offer offer::parse(const std::string& line) {
  std::string word;
  std::string kind;
  std::size_t frame_size = 0;
  std::string sender;
  split(line, word, kind, frame_size, sender);
  expect(word == greeting && (kind == "rc" || kind == "ud"), line);
  expect(frame_size > 0 && frame_size <= largest_frame, line);
  return {kind == "rc" ? transport::rc : transport::ud, frame_size, endpoint::parse(sender)};
}

std::string acceptance::to_string() const { return join("ready", slots, receiver.to_string()); }

std::string acceptance::refusal(const std::string& reason) {
  return std::string(refused) + printable(reason);
}

acceptance acceptance::parse(const std::string& line) {
  if (line.starts_with(refused)) {
    throw error(ECONNREFUSED,
                "the receiver refused the stream: " + printable(line.substr(refused.size())));
  }
  std::string word;
  std::uint32_t slots = 0;
  std::string receiver;
  split(line, word, slots, receiver);
  expect(word == "ready" && slots > 0, line);
  return {slots, endpoint::parse(receiver)};
}

std::string sender_status::to_string() const { return join(ended ? "end" : "sent", sent, overrun); }

sender_status sender_status::parse(const std::string& line) {
  std::string word;
  sender_status status;
  split(line, word, status.sent, status.overrun);
  status.ended = word == "end";
  expect(status.ended || word == "sent", line);
  return status;
}

std::string receiver_status::to_string() const { return join("done", done); }

receiver_status receiver_status::parse(const std::string& line) {
  std::string word;
  receiver_status status;
  split(line, word, status.done);
  expect(word == "done", line);
  return status;
}

}  // namespace hmm_p2p::stream
