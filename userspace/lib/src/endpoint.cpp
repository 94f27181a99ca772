// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/endpoint.hpp>
#include <hmm_p2p/error.hpp>

#include <arpa/inet.h>

#include <bit>
#include <charconv>

namespace hmm_p2p {
namespace {

// ep1,QP_NUMBER,FIRST_PSN,MTU,MAX_READS,LID,GID
constexpr std::string_view version = "ep1";
constexpr char separator = ',';
constexpr std::uint32_t max_24_bits = 0xffffff;
constexpr std::uint32_t min_mtu = 256;
constexpr std::uint32_t max_mtu = 4096;

[[noreturn]] void reject(const std::string& what) {
  throw error(EINVAL, "malformed endpoint: bad " + what);
}

std::string_view take_field(std::string_view& text) {
  const std::size_t end = text.find(separator);
  const std::string_view field = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return field;
}

std::uint32_t take_number(std::string_view& text, const char* name, std::uint32_t max) {
  const std::string_view field = take_field(text);
  std::uint32_t value = 0;
  const auto [end, failure] = std::from_chars(field.begin(), field.end(), value);
  if (failure != std::errc{} || end != field.end() || value > max) reject(name);
  return value;
}

}  // namespace

std::string endpoint::to_string() const {
  std::string text(version);
  for (const std::uint32_t number : {qp_number, first_psn, mtu, max_reads, std::uint32_t{lid}}) {
    text += separator + std::to_string(number);
  }
  std::array<char, INET6_ADDRSTRLEN> gid_text{};
  return text + separator + ::inet_ntop(AF_INET6, gid.data(), gid_text.data(), gid_text.size());
}

endpoint endpoint::parse(std::string_view text) {
  if (take_field(text) != version) reject("version (expected " + std::string(version) + ")");
  endpoint parsed;
  parsed.qp_number = take_number(text, "queue pair number", max_24_bits);
  parsed.first_psn = take_number(text, "packet sequence number", max_24_bits);
  parsed.mtu = take_number(text, "MTU", max_mtu);
  if (parsed.mtu < min_mtu || !std::has_single_bit(parsed.mtu)) reject("MTU");
  parsed.max_reads = take_number(text, "read depth", UINT8_MAX);
  parsed.lid = static_cast<std::uint16_t>(take_number(text, "LID", UINT16_MAX));
  if (text.find('\0') != std::string_view::npos ||
      ::inet_pton(AF_INET6, std::string(text).c_str(), parsed.gid.data()) != 1) {
    reject("GID");
  }
  return parsed;
}

}  // namespace hmm_p2p
