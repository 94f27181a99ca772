// SPDX-License-Identifier: GPL-2.0
// Plain Ethernet packets, one to a cell. ODP does not cover raw packet queues, so the ring is a
// dma-buf.
#include "stream/ip_fragment.hpp"
#include "stream/options.hpp"
#include "stream/output_file.hpp"
#include "stream/ring.hpp"
#include "support/interrupt.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/raw_packet_queue.hpp>

#include <thread>

namespace hmm_p2p::stream {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr std::uint32_t default_cells = 4096;
// A packet that is longer than its receive fails the whole queue, so every receive ends in one
// shared buffer that nobody reads. It has room for the longest packet that a capture can hold.
constexpr std::size_t overflow_size = 262'144;

struct pcap_header {
  std::uint32_t magic = 0xa1b2c3d4;
  std::uint16_t major_version = 2;
  std::uint16_t minor_version = 4;
  std::array<std::uint32_t, 2> reserved{};
  std::uint32_t longest_packet = 0;
  std::uint32_t link_type = 1;  // Ethernet
};

struct pcap_record {
  static pcap_record now(std::uint32_t length) {
    const auto time = std::chrono::system_clock::now().time_since_epoch();
    return {static_cast<std::uint32_t>(time / 1s), static_cast<std::uint32_t>(time % 1s / 1us),
            length, length};
  }

  std::uint32_t seconds;
  std::uint32_t microseconds;
  std::uint32_t stored_length;
  std::uint32_t length;
};

const_byte_span bytes_of(const auto& value) { return std::as_bytes(std::span(&value, 1)); }

class ethernet_receiver {
 public:
  ethernet_receiver(const receiver_options& options, const device& nic, gpu& owner)
      : options_(options),
        nic_(nic),
        pd_(nic),
        ring_(owner, pd_, memory_kind::dmabuf, options.slots.value_or(default_cells),
              options.ethernet.packet_size),
        overflow_(owner, pd_, memory_kind::dmabuf, 1, overflow_size),
        completions_(nic, static_cast<int>(ring_.cells())),
        queue_(pd_, completions_, static_cast<std::uint32_t>(ring_.cells()), 2),
        drops_before_(packets_out_of_buffer(nic)) {
    if (!options.output.empty()) {
      const auto longest = static_cast<std::uint32_t>(ring_.cell(0).size());
      output_.emplace(options.output).append(bytes_of(pcap_header{.longest_packet = longest}));
    }
    for (std::size_t cell = 0; cell < ring_.cells(); ++cell) release(cell);
    queue_.steer({options.ethernet.mac, options.ethernet.udp_port});
    warn("receiving on " + nic.info().name);
  }

  void run() {
    const ethernet_options& asked = options_.ethernet;
    std::array<ibv_wc, 256> room{};
    auto last_packet = clock::now();
    while (const std::uint64_t wanted = asked.packets.value_or(UINT64_MAX) - packets_ - too_long_) {
      const auto silence = clock::now() - last_packet;
      const auto arrivals =
          completions_.wait(std::span(room).first(std::min(room.size(), wanted)), 100ms);
      for (const ibv_wc& completion : arrivals) take(completion);

      if (!arrivals.empty()) {
        last_packet = clock::now();
      } else if (asked.idle_seconds && silence >= std::chrono::seconds(*asked.idle_seconds)) {
        break;
      }
      check_interrupts();
      if (commentary_.progress_is_due()) warn(std::to_string(packets_) + " packets");
    }
    if (packets_ + too_long_ == 0) {
      warn(std::string("no packet came") + (asked.udp_port ? "; --udp-port takes only IPv4" : ""));
    }
  }

  [[nodiscard]] bool is_complete() const {
    return packets_ == options_.ethernet.packets.value_or(packets_) && too_long_ == 0 &&
           overrun().value_or(0) == 0;
  }

  [[nodiscard]] report counts() {
    queue_.stop_steering();  // or packets that come after the end would count as overrun
    report counts;
    counts.add("packets", packets_);
    counts.add("packets_overrun", overrun());
    counts.add("packets_too_long", too_long_);
    if (options_.ethernet.udp_port) counts.add("datagrams_incomplete", incomplete_);
    counts.add("bytes", bytes_);
    counts.add("checksum", checksum_);
    counts.add("milliseconds", commentary_.elapsed_ms());
    counts.add("ring_slots", ring_.cells());
    ring_.describe(counts);
    return counts;
  }

 private:
  void release(std::size_t cell) {
    queue_.post_receive(std::array{ring_.receive_into(cell), overflow_.receive_into(0)}, cell);
  }

  void take(const ibv_wc& completion) {
    check(completion);
    const const_byte_span cell = ring_.cell(completion.wr_id);
    if (completion.byte_len <= cell.size()) {
      keep(cell.first(completion.byte_len));
    } else if (++too_long_ == 1) {
      warn("a packet of " + std::to_string(completion.byte_len) +
           " bytes is longer than --packet-size; such packets are counted and left out");
    }
    release(completion.wr_id);
  }

  void keep(const_byte_span bytes) {
    checksum_ += static_cast<std::uint32_t>(ring_.checksum(bytes));
    if (output_) {
      output_->append(bytes_of(pcap_record::now(static_cast<std::uint32_t>(bytes.size()))));
      output_->append(ring_, bytes);
    }
    if (options_.ethernet.udp_port) notice_fragment(bytes);
    ++packets_;
    bytes_ += bytes.size();
    std::this_thread::sleep_for(options_.hold);
  }

  void notice_fragment(const_byte_span bytes) {
    frame_start start{};
    const std::size_t size = std::min(start.size(), bytes.size());
    ring_.read(std::span(start).first(size), bytes.first(size));
    if (has_more_fragments(start) && ++incomplete_ == 1) {
      warn(
          "a datagram came in IP fragments, and only the first has the UDP port; "
          "leave out --udp-port to get the others");
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> overrun() const {
    const auto drops = packets_out_of_buffer(nic_);
    if (!drops || !drops_before_) return std::nullopt;
    return static_cast<std::uint32_t>(*drops - *drops_before_);
  }

  const receiver_options& options_;
  const device& nic_;
  protection_domain pd_;
  ring ring_;
  ring overflow_;
  completion_queue completions_;
  raw_packet_queue queue_;
  std::optional<std::uint32_t> drops_before_;
  std::optional<output_file> output_;

  commentary commentary_;
  std::uint64_t packets_ = 0;
  std::uint64_t too_long_ = 0;
  std::uint64_t incomplete_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint32_t checksum_ = 0;
};

}  // namespace

bool receive_ethernet(const receiver_options& options) {
  const device nic = options.open_nic();
  const auto owner = open_gpu(options.gpu);
  ethernet_receiver end(options, nic, *owner);
  return run_and_report(end, options.json);
}

}  // namespace hmm_p2p::stream
