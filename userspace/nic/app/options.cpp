// SPDX-License-Identifier: GPL-2.0
#include "app/options.hpp"

#include <sys/un.h>

#include <CLI/CLI.hpp>

namespace mlx5_model {
namespace {

constexpr int kUsageError = 2;
constexpr int kLastUnicastLid = 0xbfff;
constexpr double kLongestGapSeconds = 86'400;
// Less the terminator, and the "~" under which a listener is set up.
constexpr std::size_t kLongestListenerPath = sizeof(sockaddr_un::sun_path) - 2;

std::string check_not_empty(const std::string& text) { return text.empty() ? "is empty" : ""; }

auto check_path_up_to(std::size_t longest) {
  return [longest](const std::string& path) {
    return path.size() > longest
               ? "a socket's path has at most " + std::to_string(longest) + " bytes"
               : "";
  };
}

Duration parse_gap(double seconds) {
  // CLI::Range would let NaN through.
  if (seconds >= 0 && seconds <= kLongestGapSeconds) {
    return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
  }
  throw CLI::ValidationError("--max-gap", "needs 0 to 86400 seconds");
}

}  // namespace

std::variant<Options, int> parse_options(int argc, char** argv) {
  Options options;
  std::string route = "switch";
  std::string profile = "connectx-5";
  std::string scheme;

  CLI::App app("A software ConnectX for QEMU's vfio-user-pci device. Exits when QEMU does.",
               "mlx5-model");
  app.set_version_flag("--version", "mlx5-model " MLX5_MODEL_VERSION);
  app.add_option("--socket", options.socket, "Where to listen for QEMU")
      ->type_name("PATH")
      ->check(check_not_empty)
      ->check(check_path_up_to(kLongestListenerPath))
      ->required();
  app.add_option("--peer", options.settings.peers, "The file behind a peer's BAR (repeatable)")
      ->type_name("FILE")
      ->check(check_not_empty);
  app.add_option("--vfio-peer", options.settings.vfio_peers,
                 "The file behind the BAR of another vfio-user device (repeatable)")
      ->type_name("FILE")
      ->check(check_not_empty);
  app.add_option("--peer-route", route, "How PCIe routes to the peers")
      ->check(CLI::IsMember({"switch", "host-bridge", "none"}))
      ->capture_default_str();
  app.add_option("--nic", profile, "Which card to be")
      ->check(CLI::IsMember({"connectx-5", "connectx-7"}))
      ->capture_default_str();
  app.add_option("--fault-scheme", scheme, "Report page faults otherwise than that card does")
      ->check(CLI::IsMember({"transport", "memory"}));
  app.add_option("--hostile", options.settings.hostile_seed, "Do at random all that a card may do")
      ->type_name("SEED")
      ->check(CLI::NonNegativeNumber);
  app.add_flag("--break-fence", options.settings.breaks_fence,
               "Let writes reach a peer after their translation has been invalidated");
  app.add_option("--stats", options.stats, "Write the counters there at exit, as JSON")
      ->type_name("FILE");
  app.add_option("--lid", options.settings.lid, "The port's LID")
      ->check(CLI::Range(1, kLastUnicastLid))
      ->capture_default_str();
  auto* listen =
      app.add_option("--link-listen", options.link_listen, "Wait there for another model")
          ->type_name("PATH")
          ->check(check_path_up_to(kLongestListenerPath));
  auto* connect =
      app.add_option("--link-connect", options.link_connect, "Link to the model that waits there")
          ->type_name("PATH")
          ->check(check_path_up_to(kLongestListenerPath + 1))
          ->excludes(listen);
  auto* ethernet = app.add_option("--ethernet", options.settings.capture,
                                  "Be an Ethernet port that receives this capture")
                       ->type_name("PCAP")
                       ->excludes(listen, connect);
  app.add_option_function<double>(
         "--max-gap", [&](double seconds) { options.settings.max_gap = parse_gap(seconds); },
         "Shorten longer gaps between its packets to this")
      ->type_name("SECONDS")
      ->check(check_not_empty)
      ->needs(ethernet);
  app.add_flag("--verbose", options.verbose, "Log commands, faults and failed work requests");

  try {
    app.parse(argc, argv);
    if (options.socket == options.link_listen || options.socket == options.link_connect) {
      throw CLI::ValidationError("--socket", "the link needs a path of its own");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  options.settings.peer_route = route == "switch"        ? PeerRoute::through_switch
                                : route == "host-bridge" ? PeerRoute::host_bridge
                                                         : PeerRoute::none;
  const bool is_7 = profile == "connectx-7";
  options.settings.profile = is_7 ? Profile::connectx_7 : Profile::connectx_5;
  options.settings.fault_scheme =
      (scheme.empty() ? is_7 : scheme == "memory") ? FaultScheme::memory : FaultScheme::transport;
  return options;
}

}  // namespace mlx5_model
