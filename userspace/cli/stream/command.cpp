// SPDX-License-Identifier: GPL-2.0
#include "command.hpp"

#include "stream/options.hpp"
#include "support/interrupt.hpp"
#include "support/size.hpp"

#include <CLI/CLI.hpp>

#include <netinet/ether.h>

#include <bit>
#include <charconv>

namespace hmm_p2p::stream {
namespace {

using milliseconds = std::chrono::duration<double, std::milli>;

constexpr double longest_pause_ms = 10'000;
constexpr std::size_t largest_packet = 65'536;
constexpr std::uint32_t most_cells = 32'768;

/// An option whose text `parse` reads, or throws std::invalid_argument on.
template <typename T, typename Parse>
CLI::Option* add_parsed(CLI::App& app, const std::string& name, const std::string& type, T& into,
                        Parse parse, const std::string& help) {
  const auto read = [&into, parse, name](const std::string& text) {
    try {
      into = parse(text);
    } catch (const std::invalid_argument& problem) {
      throw CLI::ValidationError(name, problem.what());
    }
  };
  return app.add_option_function<std::string>(name, read, help)->type_name(type);
}

auto size_up_to(std::size_t largest) {
  return [largest](const std::string& text) { return parse_size(text, largest); };
}

std::uint64_t parse_count(const std::string& text) {
  std::uint64_t count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count == 0) {
    throw std::invalid_argument("'" + text + "' is not a count of 1 or more");
  }
  return count;
}

milliseconds parse_pause(const std::string& text) {
  double count = -1;
  const char* end = text.data() + text.size();
  const bool is_number = std::from_chars(text.data(), end, count).ptr == end;
  if (is_number && count >= 0 && count <= longest_pause_ms) return milliseconds(count);
  throw std::invalid_argument("'" + text + "' is not a number of milliseconds from 0 to 10000");
}

std::string parse_host(const std::string& text) {
  if (text.empty()) throw std::invalid_argument("needs a host's name or IPv4 address");
  return text;
}

transport parse_transport(const std::string& text) {
  if (text != "rc" && text != "ud") throw std::invalid_argument("'" + text + "' is not rc or ud");
  return text == "rc" ? transport::rc : transport::ud;
}

memory_kind parse_memory(const std::string& text) {
  if (text == "odp") return memory_kind::system;
  if (text == "dmabuf") return memory_kind::dmabuf;
  throw std::invalid_argument("'" + text + "' is not odp or dmabuf");
}

decltype(ethernet_options::mac) parse_mac(const std::string& text) {
  if (text == "any") return std::nullopt;
  ether_addr address{};
  if (text.size() != sizeof("02:00:00:00:00:01") - 1 ||
      ::ether_aton_r(text.c_str(), &address) == nullptr) {
    throw std::invalid_argument("'" + text + "' is not any or an address like 02:00:00:00:00:01");
  }
  return std::bit_cast<std::array<std::uint8_t, ETH_ALEN>>(address);
}

template <typename Options>
void run(bool (*end)(const Options&), const Options& options) {
  catch_interrupts();
  try {
    if (!end(options)) throw CLI::RuntimeError(EXIT_FAILURE);
  } catch (const interrupted& signal) {
    signal.resume();
  }
}

void add_common(CLI::App& app, common_options& given) {
  app.add_option("--port", given.tcp_port, "TCP port of the receiver")
      ->check(CLI::Range(1, 65535))
      ->capture_default_str();
  app.add_option("--nic", given.nic, "RDMA device (default: the first)");
  app.add_option("--nic-port", given.nic_port, "Its port")->check(CLI::Range(1, 255));
  app.add_option("--gid-index", given.gid_index, "For RoCE (default: the best)")
      ->check(CLI::Range(0, 255));
  app.add_flag("--json", given.json, "Print the counts as JSON");
}

void define_send(CLI::App& app) {
  static sender_options given;
  add_parsed(app, "HOST", "TEXT", given.host, parse_host, "Where `hmm-p2p stream recv` listens")
      ->required();
  add_parsed(app, "--transport", "rc|ud", given.kind, parse_transport, "Default: rc");
  add_parsed(app, "--frame-size", "SIZE", given.frame_size, size_up_to(largest_frame),
             "Default: 16M");
  add_parsed(app, "--interval", "MS", given.interval, parse_pause,
             "Between frames (default: 8.5). 0 sends whenever the ring has room");
  add_parsed(app, "--frames", "N", given.frames, parse_count, "Default: 1000, or all of --input");
  app.add_option("--input", given.input, "Send this file or pipe, not a pattern")
      ->type_name("FILE");
  add_parsed(app, "--drop-every", "N", given.drop_every, parse_count,
             "Leave out each Nth packet, to see how loss shows");
  add_common(app, given);
  app.callback([] { run(send_frames, given); });
}

CLI::Option* add_ethernet(CLI::App& app, ethernet_options& given) {
  CLI::Option* ethernet =
      add_parsed(app, "--ethernet", "MAC|any", given.mac, parse_mac,
                 "Take plain Ethernet packets for this address, not frames from a sender");
  for (CLI::Option* option : {
           app.add_option("--udp-port", given.udp_port, "Only IPv4 UDP packets for this port"),
           add_parsed(app, "--packet-size", "SIZE", given.packet_size, size_up_to(largest_packet),
                      "Longer packets are only counted (default: 9216)"),
           add_parsed(app, "--packets", "N", given.packets, parse_count, "Stop after this many"),
           app.add_option("--idle", given.idle_seconds, "Stop after this long without a packet")
               ->type_name("SECONDS")
               ->check(CLI::Range(1, 86'400)),
       }) {
    option->needs(ethernet)->group("Ethernet");
  }
  return ethernet;
}

void define_recv(CLI::App& app) {
  static receiver_options given;
  CLI::Option* listen = add_parsed(app, "--listen", "ADDRESS", given.address, parse_host,
                                   "Wait for one sender on this address");
  CLI::Option* ethernet = add_ethernet(app, given.ethernet)->excludes(listen);
  add_parsed(app, "--memory", "odp|dmabuf", given.memory, parse_memory,
             "The ring is malloc memory (default) or pinned VRAM")
      ->excludes(ethernet);
  app.add_flag("--odp-p2p", given.odp_p2p,
               "Ask for the direct path, whatever the odp_p2p switch says")
      ->excludes(ethernet);
  app.add_option("--slots", given.slots, "Frames in the ring (default: 8), or packets (4096)")
      ->check(CLI::Range(1U, most_cells));
  add_parsed(app, "--hold", "MS", given.hold, parse_pause,
             "Keep each frame or packet this long, as an application's work would");
  app.add_option("--output", given.output, "Save the intact frames, or the packets as a pcap")
      ->type_name("FILE");
  app.add_option("--gpu", given.gpu, "Name or PCI address (default: the first GPU)");
  add_common(app, given);
  app.callback([listen, ethernet] {
    if (!*listen && !*ethernet) throw CLI::RequiredError("--listen or --ethernet");
    if (*listen && given.slots > most_slots) {
      throw CLI::ValidationError("--slots", "at most " + std::to_string(most_slots) + " frames");
    }
    if (given.odp_p2p && given.memory == memory_kind::dmabuf) {
      throw CLI::ValidationError("--odp-p2p", "has no effect with --memory dmabuf");
    }
    run(*listen ? receive_frames : receive_ethernet, given);
  });
}

void define(CLI::App& app) {
  app.require_subcommand(1);
  define_send(*app.add_subcommand("send", "Send frames from RAM"));
  define_recv(*app.add_subcommand("recv", "Receive into a ring in GPU memory"));
}

const cli::command registered{"stream", "Stream frames into a ring in GPU memory", define};

}  // namespace
}  // namespace hmm_p2p::stream
