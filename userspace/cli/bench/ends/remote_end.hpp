// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/ends/bench_end.hpp"
#include "bench/ends/wire.hpp"
#include "support/channel.hpp"

namespace hmm_p2p::bench {

/// The end that serve() runs on another host.
class remote_end final : public bench_end {
 public:
  explicit remote_end(channel server) : server_(std::move(server)) {}

  host_info describe() override;
  void start(const job& task) override;
  end_report finish(std::chrono::seconds patience) override;
  /// Tells the server that the benchmark has reached its end.
  void leave();

 private:
  reply ask(request question, std::chrono::seconds work);

  channel server_;
};

/// Runs the server's side of one client's jobs, on `tcp_port`. Throws if the client goes away
/// before its benchmark is over, or is silent for `silence` more than a run in progress may take.
void serve(bench_end& end, channel& client, std::uint16_t tcp_port,
           std::chrono::seconds silence = std::chrono::seconds(30));

}  // namespace hmm_p2p::bench
