// SPDX-License-Identifier: GPL-2.0
// The end that needs no GPU. protocol.hpp has the vocabulary.
#include "stream/frame_source.hpp"
#include "stream/options.hpp"
#include "stream/report.hpp"
#include "support/channel.hpp"
#include "support/interrupt.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/queue_pair.hpp>

#include <algorithm>
#include <thread>

namespace hmm_p2p::stream {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr std::uint64_t default_pattern_frames = 1000;
constexpr std::uint32_t send_depth = 256;
constexpr auto answer_timeout = 120s;

/// Cuts frames into packets and sends them, on either transport.
class transmitter {
 public:
  transmitter(const sender_options& options, const device& nic, byte_span frames)
      : options_(options),
        pd_(nic),
        frames_region_(memory_region::pinned(pd_, frames, IBV_ACCESS_RELAXED_ORDERING)),
        headers_region_(memory_region::pinned(pd_, std::as_writable_bytes(std::span(headers_)), 0)),
        completions_(nic, send_depth) {
    const queue_pair_options shape{
        .send_depth = send_depth, .receive_depth = 1, .max_send_segments = 2};
    if (options.kind == transport::rc) {
      connection_.emplace(pd_, completions_, completions_, shape);
    } else {
      datagrams_.emplace(pd_, completions_, completions_, shape);
    }
  }

  [[nodiscard]] const endpoint& local_endpoint() const {
    return connection_ ? connection_->local_endpoint() : datagrams_->local_endpoint();
  }

  void connect(const endpoint& receiver) {
    layout_ = frame_layout::of(options_.kind, options_.frame_size,
                               std::min(local_endpoint().mtu, receiver.mtu));
    if (connection_) {
      connection_->connect(receiver);
    } else {
      destination_.emplace(pd_, receiver);
    }
  }

  /// Returns when the NIC has read all of the frame.
  void send(std::uint64_t number, const frame& whole) {
    const std::size_t size = whole.bytes.size();
    for (std::size_t offset = 0; offset < size; offset += layout_.payload_size) {
      if (options_.drop_every && ++packets_ % *options_.drop_every == 0) continue;
      post({number, whole.checksum, static_cast<std::uint32_t>(size),
            static_cast<std::uint32_t>(offset)},
           whole.bytes.subspan(offset, std::min(layout_.payload_size, size - offset)));
    }
    while (completed_ < posted_) reap();
  }

 private:
  void post(const packet_header& header, const_byte_span payload) {
    if (posted_ - completed_ == send_depth) reap();
    packet_header& on_the_wire = headers_[posted_++ % send_depth];
    on_the_wire = header.swapped();
    const std::array segments{headers_region_.local(std::as_bytes(std::span(&on_the_wire, 1))),
                              frames_region_.local(payload)};
    if (connection_) {
      connection_->post_send(segments);
    } else {
      datagrams_->post_send(segments, *destination_);
    }
  }

  void reap() {
    std::array<ibv_wc, send_depth> room;
    const auto finished = completions_.wait(room);
    if (finished.empty()) throw error(ETIMEDOUT, "the NIC has stopped sending");
    for (const ibv_wc& completion : finished) check(completion);
    completed_ += finished.size();
  }

  const sender_options& options_;
  frame_layout layout_;
  std::array<packet_header, send_depth> headers_;

  protection_domain pd_;
  memory_region frames_region_;
  memory_region headers_region_;
  completion_queue completions_;
  std::optional<rc_queue_pair> connection_;
  std::optional<ud_queue_pair> datagrams_;
  std::optional<address_handle> destination_;

  std::uint64_t packets_ = 0;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
};

/// Keeps the beat, as a camera does: a frame that finds the ring full is dropped and counted.
class sender {
 public:
  sender(const sender_options& options, const device& nic, frame_source& source)
      : options_(options),
        source_(source),
        transmitter_(options, nic, source.memory()),
        control_(channel::connect(options.host, options.tcp_port)),
        slots_(negotiate()) {}

  void run() {
    const std::uint64_t limit =
        options_.frames.value_or(options_.input.empty() ? default_pattern_frames : UINT64_MAX);
    const auto start = clock::now();
    for (std::uint64_t number = 0; number < limit; ++number) {
      const std::optional<frame> made = source_.next();
      if (!made) break;
      if (is_paced()) keep_time(start + std::chrono::round<clock::duration>(number * interval()));

      if (find_room()) {
        transmitter_.send(status_.sent, *made);
        ++status_.sent;
      } else {
        ++status_.overrun;
        commentary_.mishap(number, "is overrun: the receiver's ring was full");
      }
      if (commentary_.progress_is_due()) {
        warn(std::to_string(status_.sent) + " frames sent, " + std::to_string(status_.overrun) +
             " overrun");
      }
    }
    status_.ended = true;
    control_.send(status_.to_string());
    while (done_ < status_.sent) hear_receiver();
  }

  [[nodiscard]] bool is_complete() const { return status_.overrun == 0; }

  [[nodiscard]] report counts() const {
    report counts;
    counts.add("frames_sent", status_.sent);
    counts.add("frames_overrun", status_.overrun);
    counts.add("frames_late", late_);
    counts.add("milliseconds", commentary_.elapsed_ms());
    return counts;
  }

 private:
  [[nodiscard]] std::chrono::duration<double> interval() const { return options_.interval; }
  [[nodiscard]] bool is_paced() const { return interval() > 0s; }
  [[nodiscard]] bool ring_is_full() const { return status_.sent - done_ >= slots_; }

  std::uint32_t negotiate() {
    const offer offered{options_.kind, options_.frame_size, transmitter_.local_endpoint()};
    const auto accepted = acceptance::parse(control_.exchange(offered.to_string(), answer_timeout));
    transmitter_.connect(accepted.receiver);
    return accepted.slots;
  }

  void keep_time(clock::time_point due) {
    if (clock::now() > due + interval()) ++late_;
    std::this_thread::sleep_until(due);
  }

  bool find_room() {
    while (control_.readable(0ms)) hear_receiver();
    if (ring_is_full() && told_sent_ < status_.sent) {
      // If those frames were lost, the receiver has no other way to know of them.
      control_.send(status_.to_string());
      told_sent_ = status_.sent;
    }
    while (ring_is_full() && !is_paced()) hear_receiver();
    return !ring_is_full();
  }

  void hear_receiver() {
    const auto line = control_.receive(forever);
    if (!line) throw error(ECONNRESET, "the receiver went away before the end of the stream");
    done_ = std::min(receiver_status::parse(*line).done, status_.sent);
  }

  const sender_options& options_;
  frame_source& source_;
  transmitter transmitter_;
  channel control_;
  std::uint32_t slots_;

  sender_status status_;
  std::uint64_t told_sent_ = 0;
  std::uint64_t done_ = 0;
  std::uint64_t late_ = 0;
  commentary commentary_;
};

}  // namespace

bool send_frames(const sender_options& options) {
  const auto source = options.input.empty() ? frame_source::pattern(options.frame_size)
                                            : frame_source::file(options.input, options.frame_size);
  const device nic = options.open_nic();
  sender end(options, nic, *source);
  return run_and_report(end, options.json);
}

}  // namespace hmm_p2p::stream
