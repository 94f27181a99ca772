// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/staged.hpp"

#include "bench/ends/host_probe.hpp"
#include "bench/ends/staged_window.hpp"
#include "run/toucher.hpp"
#include "support/channel.hpp"

#include <hmm_p2p/queue_pair.hpp>

#include <cstring>
#include <numeric>

namespace hmm_p2p::bench {
namespace {

using clock = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

constexpr std::uint64_t largest_chunk = 4 * mib;
constexpr std::uint64_t smallest_chunk = 16 * kib;
constexpr std::size_t chunk_sizes_tried = 5;
constexpr double trial_share = 0.05;  // of the run's length, for each setting
constexpr std::uint64_t payload_seed = 1;
constexpr std::chrono::seconds handshake_timeout{60};

struct tuning {
  std::uint64_t chunk_bytes;
  std::uint64_t sleeps;  // or polls
};

/// The receiver's request for more chunks. None ends the run.
struct grant {
  std::uint64_t chunks;
  tuning setting;
};

struct ring_shape {
  std::uint64_t slots;
  std::uint64_t slot_bytes;
};

// Small enough to stay in the CPU's cache where the chunks allow it.
ring_shape payload_ring(std::uint64_t message_bytes) {
  const std::uint64_t slot_bytes = std::min(message_bytes, largest_chunk);
  return {std::clamp<std::uint64_t>(mib / slot_bytes, 8, default_depth), slot_bytes};
}

// Each grant is for at least one chunk, so a ring of them as long as the payload's cannot overrun;
// the one that ends the run comes after all the others have been used.
ring_shape grant_ring(std::uint64_t message_bytes) {
  return {payload_ring(message_bytes).slots, sizeof(grant)};
}

/// A connection with a pinned ring in each direction. The protocol, not a completion, shows when a
/// slot is free again, so few sends are signaled.
class link {
 public:
  link(gpu& graphics, const device& nic, ring_shape outgoing, ring_shape incoming)
      : outgoing_(outgoing),
        incoming_(incoming),
        memory_(
            graphics.allocate_host(outgoing.slots * (outgoing.slot_bytes + incoming.slot_bytes))),
        pd_(nic),
        region_(memory_region::pinned(pd_, memory_.bytes())),
        completions_(nic, 4 * default_depth),
        qp_(pd_, completions_, completions_,
            {.send_depth = 4 * default_depth, .receive_depth = default_depth}) {
    for (std::uint64_t slot = 0; slot < incoming_.slots; ++slot) post_receive(slot);
  }

  void connect(channel& peer) {
    qp_.connect(
        endpoint::parse(peer.exchange(qp_.local_endpoint().to_string(), handshake_timeout)));
  }

  /// Sends `length` bytes that `produce` has put in the next slot.
  void send(std::uint64_t length, const auto& produce) {
    const byte_span slot =
        memory_.bytes().subspan(sent_ % outgoing_.slots * outgoing_.slot_bytes, length);
    produce(slot);
    qp_.post_send(region_.local(slot), {.signaled = ++sent_ % outgoing_.slots == 0});
  }

  /// Waits for the next message and hands it to `consume`.
  void receive(bool sleeps, const auto& consume) {
    std::array<ibv_wc, 1> room{};
    for (;;) {
      if ((sleeps ? completions_.wait(room) : completions_.poll(room)).empty()) continue;
      check(room[0]);
      if (room[0].opcode == IBV_WC_RECV) break;
    }
    consume(incoming_slot(room[0].wr_id).first(room[0].byte_len));
    post_receive(room[0].wr_id);
  }

 private:
  [[nodiscard]] byte_span incoming_slot(std::uint64_t slot) const {
    return memory_.bytes().subspan(
        outgoing_.slots * outgoing_.slot_bytes + slot * incoming_.slot_bytes, incoming_.slot_bytes);
  }

  void post_receive(std::uint64_t slot) {
    qp_.post_receive(region_.local(incoming_slot(slot)), slot);
  }

  ring_shape outgoing_;
  ring_shape incoming_;
  buffer memory_;
  protection_domain pd_;
  memory_region region_;
  completion_queue completions_;
  rc_queue_pair qp_;
  std::uint64_t sent_ = 0;
};

void send_until_told_to_stop(link& receiver, gpu& graphics, const_byte_span message) {
  std::uint64_t offset = 0;
  grant asked{};
  do {
    receiver.receive(asked.setting.sleeps != 0, [&](const_byte_span bytes) {
      std::memcpy(&asked, bytes.data(), bytes.size());
    });
    for (std::uint64_t chunk = 0; chunk < asked.chunks; ++chunk) {
      const auto length =
          std::min({asked.setting.chunk_bytes, largest_chunk, message.size() - offset});
      receiver.send(length,
                    [&](byte_span slot) { graphics.read(slot, message.subspan(offset, length)); });
      offset = (offset + length) % message.size();
    }
  } while (asked.chunks != 0);
}

class message_receiver {
 public:
  message_receiver(link& sender, gpu& graphics, byte_span message, const workload& work)
      : sender_(sender), gpu_(graphics), message_(message), work_(work) {}

  timing tune_and_measure(seconds duration) {
    tuning best{};
    double best_time = HUGE_VAL;
    for (const tuning setting : candidates()) {
      const double time = mean(receive_for(duration * trial_share, setting));
      if (time < best_time) std::tie(best, best_time) = std::pair(setting, time);
    }
    const std::vector<double> intervals = receive_for(duration, best);
    ask({});

    timing time{.messages = messages_, .chunk_bytes = best.chunk_bytes};
    if (work_.is_latency()) {
      time.average = mean(intervals) * 1e6;
      time.typical = median(intervals) * 1e6;
      time.p99 = quantile(intervals, 0.99) * 1e6;
    } else {
      time.average = static_cast<double>(work_.bytes) / mib / mean(intervals);
    }
    return time;
  }

 private:
  static double mean(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  }

  [[nodiscard]] std::vector<tuning> candidates() const {
    std::vector<tuning> settings;
    std::uint64_t chunk = payload_ring(work_.bytes).slot_bytes;
    do {
      settings.insert(settings.end(), {{chunk, 0}, {chunk, 1}});
      chunk = (chunk + 1) / 2;
    } while (chunk >= smallest_chunk && settings.size() < 2 * chunk_sizes_tried);
    return settings;
  }

  void ask(const grant& more) {
    sender_.send(sizeof(more),
                 [&](byte_span slot) { std::memcpy(slot.data(), &more, sizeof(more)); });
  }

  /// The seconds from each message's arrival to the next.
  std::vector<double> receive_for(seconds duration, tuning setting) {
    staged_window window(payload_ring(work_.bytes).slots,
                         (work_.bytes + setting.chunk_bytes - 1) / setting.chunk_bytes,
                         work_.depth);
    std::vector<double> intervals;
    std::uint64_t offset = 0;
    auto previous = clock::now();
    const auto deadline = previous + duration;
    while (!window.drained()) {
      if (const std::uint64_t chunks = window.grant()) ask({chunks, setting});
      sender_.receive(setting.sleeps != 0, [&](const_byte_span chunk) {
        if (chunk.size() > message_.size() - offset)
          throw std::runtime_error("a chunk is too long");
        gpu_.write(message_.subspan(offset, chunk.size()), chunk);
        offset = (offset + chunk.size()) % message_.size();
      });
      if (!window.deliver()) continue;
      const auto now = clock::now();
      intervals.push_back(seconds(now - std::exchange(previous, now)).count());
      if (now >= deadline) window.close();
    }
    messages_ += window.messages();
    return intervals;
  }

  link& sender_;
  gpu& gpu_;
  byte_span message_;
  workload work_;
  std::uint64_t messages_ = 0;
};

memory_kind kind_for(const gpu_info& info) {
  if (info.has(gpu_capability::system_memory)) return memory_kind::system;
  return info.has(gpu_capability::dmabuf_export) ? memory_kind::dmabuf : memory_kind::managed;
}

}  // namespace

end_report run_staged_end(const job& task, const device_choice& devices) {
  const workload& work = task.work;
  const bool client_reads = work.op == operation::read_bw || work.op == operation::read_lat;
  const bool receives = task.is_server() != client_reads;

  const auto graphics = open_gpu(devices.gpu);
  const memory_kind kind = kind_for(graphics->info());
  // As large as perftest's buffer, so that a pass of the GPU costs the same.
  const buffer memory = graphics->allocate(2 * std::max(work.bytes, page_size()), kind);
  const byte_span message = memory.bytes().first(work.bytes);
  graphics->touch(memory.bytes());
  graphics->fill(message, payload_seed);
  const std::uint64_t expected = graphics->checksum(message);
  if (receives) graphics->fill(message, payload_seed + 1);

  const device nic = open_nic(devices);
  const ring_shape payload = payload_ring(work.bytes);
  const ring_shape grants = grant_ring(work.bytes);
  link peer(*graphics, nic, receives ? grants : payload, receives ? payload : grants);
  channel control = task.is_server() ? listener("0.0.0.0", task.tcp_port).accept()
                                     : channel::connect(task.server, task.tcp_port);
  peer.connect(control);
  std::ignore = control.exchange("connected", handshake_timeout);

  run::gpu_meter meter(*graphics);
  std::optional<timing> time;
  {
    const run::toucher touching(*graphics, {memory.bytes()}, work.touch, meter.passes());
    if (receives) {
      time =
          message_receiver(peer, *graphics, message, work).tune_and_measure(seconds(task.seconds));
    } else {
      send_until_told_to_stop(peer, *graphics, message);
    }
  }
  meter.retire(memory.bytes(), kind == memory_kind::dmabuf);
  std::ignore = control.exchange("done", handshake_timeout);
  if (graphics->checksum(message) != expected) {
    throw std::runtime_error("the message on the GPU has the wrong bytes");
  }
  end_report report = to_end_report(meter.report());
  report.time = time;
  return report;
}

}  // namespace hmm_p2p::bench
