// SPDX-License-Identifier: GPL-2.0
// The end that has the GPU. protocol.hpp has the vocabulary.
#include "stream/assembler.hpp"
#include "stream/options.hpp"
#include "stream/output_file.hpp"
#include "stream/ring.hpp"
#include "support/channel.hpp"
#include "support/interrupt.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/queue_pair.hpp>

#include <algorithm>
#include <thread>
#include <variant>

namespace hmm_p2p::stream {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr std::uint32_t default_slots = 8;
constexpr auto offer_timeout = 30s;
/// How long packets that the sender has reported as sent may take to arrive.
constexpr auto longest_flight = 2s;

/// The part of a cell that is in RAM.
struct cell_header {
  ibv_grh routing;  // UD only
  packet_header header;
};

void require_odp_receives(const device& nic, transport kind) {
  const auto& by_transport = nic.attributes().odp_caps.per_transport_caps;
  const auto caps = kind == transport::rc ? by_transport.rc_odp_caps : by_transport.ud_odp_caps;
  if ((caps & IBV_ODP_SUPPORT_SRQ_RECV) == 0) {
    throw error(ENOTSUP, nic.info().name + " lacks on-demand paging for " + to_string(kind) +
                             " receives through an SRQ; --memory dmabuf needs none");
  }
}

/// Every cell has a receive posted, so the depth of an SRQ bounds the ring.
std::uint32_t choose_slots(const device& nic, frame_layout layout,
                           std::optional<std::uint32_t> asked) {
  const auto depth = static_cast<std::size_t>(nic.attributes().orig_attr.max_srq_wr);
  const std::size_t packets = layout.packets_in(layout.frame_size);
  const auto fit = static_cast<std::uint32_t>(depth / packets);
  if (fit < asked.value_or(1)) {
    throw error(EINVAL, "a frame is " + std::to_string(packets) + " packets, and " +
                            nic.info().name + " queues " + std::to_string(depth) +
                            " receives: the ring can have at most " + std::to_string(fit) +
                            " slots");
  }
  return asked.value_or(std::min(default_slots, fit));
}

std::uint32_t mtu_of(const device& nic) { return 128U << nic.query_port().active_mtu; }

class receiver final : frame_handler {
 public:
  receiver(const receiver_options& options, const device& nic, gpu& owner, const offer& offered,
           channel& control, std::optional<output_file>& output)
      : options_(options),
        control_(control),
        output_(output),
        kind_(offered.kind),
        layout_(
            frame_layout::of(kind_, offered.frame_size, std::min(mtu_of(nic), offered.sender.mtu))),
        slots_(choose_slots(nic, layout_, options.slots)),
        pd_(nic),
        ring_(owner, pd_, options.memory, slots_ * layout_.packets_in(layout_.frame_size),
              layout_.payload_size, options.odp_p2p),
        headers_(ring_.cells()),
        headers_region_(memory_region::pinned(pd_, std::as_writable_bytes(std::span(headers_)),
                                              IBV_ACCESS_LOCAL_WRITE)),
        completions_(nic, static_cast<int>(ring_.cells())),
        receives_(pd_, static_cast<std::uint32_t>(ring_.cells())),
        assembler_(layout_, slots_, *this) {
    for (std::size_t cell = 0; cell < ring_.cells(); ++cell) release(cell);
    control_.send(acceptance{slots_, open_queue_pair(offered.sender)}.to_string());
  }

  void run() {
    std::array<ibv_wc, 256> room{};
    while (!sender_.ended || assembler_.done() < sender_.sent) {
      const auto before_waiting = clock::now();
      const auto arrivals = completions_.wait(room, 20ms);
      for (const ibv_wc& completion : arrivals) assembler_.take(packet_of(completion));

      if (!arrivals.empty()) last_news_ = clock::now();
      if (before_waiting - last_news_ > longest_flight) assembler_.give_up_before(sender_.sent);
      talk_to_sender();
      if (commentary_.progress_is_due()) {
        warn(std::to_string(intact_) + " frames intact, " + std::to_string(corrupt_) +
             " corrupt, " + std::to_string(lost_) + " lost");
      }
    }
  }

  [[nodiscard]] bool is_complete() const { return corrupt_ + lost_ + sender_.overrun == 0; }

  [[nodiscard]] report counts() const {
    report counts;
    counts.add("frames_intact", intact_);
    counts.add("frames_corrupt", corrupt_);
    counts.add("frames_lost", lost_);
    counts.add("frames_overrun", sender_.ended ? std::optional(sender_.overrun) : std::nullopt);
    counts.add("packets_discarded", assembler_.discarded());
    counts.add("bytes_intact", intact_bytes_);
    counts.add("milliseconds", commentary_.elapsed_ms());
    counts.add("ring_slots", slots_);
    ring_.describe(counts);
    return counts;
  }

 private:
  endpoint open_queue_pair(const endpoint& sender) {
    const queue_pair_options shape{.send_depth = 1, .srq = &receives_};
    if (kind_ == transport::ud) {
      return qp_.emplace<ud_queue_pair>(pd_, completions_, completions_, shape).local_endpoint();
    }
    auto& connection = qp_.emplace<rc_queue_pair>(pd_, completions_, completions_, shape);
    connection.connect(sender);
    return connection.local_endpoint();
  }

  /// The bytes of a packet that precede its payload.
  [[nodiscard]] const_byte_span prefix_of(std::size_t cell) const {
    const auto whole = std::as_bytes(std::span(&headers_[cell], 1));
    return kind_ == transport::ud ? whole : whole.last(sizeof(packet_header));
  }

  [[nodiscard]] packet packet_of(const ibv_wc& completion) const {
    check(completion);
    const std::size_t cell = completion.wr_id;
    const std::size_t prefix = std::min<std::size_t>(prefix_of(cell).size(), completion.byte_len);
    return {headers_[cell].header.swapped(), cell,
            ring_.cell(cell).first(completion.byte_len - prefix)};
  }

  void release(std::size_t cell) override {
    const std::array segments{headers_region_.local(prefix_of(cell)), ring_.receive_into(cell)};
    receives_.post_receive(segments, cell);
  }

  // An application would start its own kernels on `bytes` here.
  void arrived(const packet_header& frame, std::span<const const_byte_span> payloads) override {
    const const_byte_span bytes = ring_.join(payloads);
    if (ring_.checksum(bytes) == frame.checksum) {
      ++intact_;
      intact_bytes_ += bytes.size();
      if (output_) output_->append(ring_, bytes);
    } else {
      ++corrupt_;
      commentary_.mishap(frame.frame, "is corrupt: the GPU's checksum is not the sender's");
    }
    std::this_thread::sleep_for(options_.hold);
  }

  void lost(std::uint64_t frame) override {
    ++lost_;
    commentary_.mishap(frame, "is lost: not all of its packets arrived");
  }

  void talk_to_sender() {
    while (!sender_.ended && control_.readable(0ms)) {
      const auto line = control_.receive(offer_timeout);
      if (!line) throw error(ECONNRESET, "the sender went away before the end of its stream");
      sender_ = sender_status::parse(*line);
      if (sender_.sent > told_done_ + slots_) throw error(EPROTO, "the sender overfilled the ring");
      last_news_ = clock::now();
    }
    if (assembler_.done() > told_done_) {
      told_done_ = assembler_.done();
      control_.send(receiver_status{told_done_}.to_string());
    }
  }

  const receiver_options& options_;
  channel& control_;
  std::optional<output_file>& output_;
  transport kind_;
  frame_layout layout_;
  std::uint32_t slots_;

  protection_domain pd_;
  ring ring_;
  std::vector<cell_header> headers_;
  memory_region headers_region_;
  completion_queue completions_;
  shared_receive_queue receives_;
  std::variant<std::monostate, rc_queue_pair, ud_queue_pair> qp_;

  assembler assembler_;
  sender_status sender_;
  std::uint64_t told_done_ = 0;
  clock::time_point last_news_ = clock::now();

  commentary commentary_;
  std::uint64_t intact_ = 0;
  std::uint64_t intact_bytes_ = 0;
  std::uint64_t corrupt_ = 0;
  std::uint64_t lost_ = 0;
};

channel await_sender(const receiver_options& options) {
  listener waiting(options.address, options.tcp_port);
  warn("listening on " + options.address + " port " + std::to_string(waiting.port()));
  return waiting.accept();
}

}  // namespace

bool receive_frames(const receiver_options& options) {
  const device nic = options.open_nic();
  const auto owner = open_gpu(options.gpu);
  std::optional<output_file> output;
  if (!options.output.empty()) output.emplace(options.output);

  channel control = await_sender(options);
  const auto first_line = control.receive(offer_timeout);
  if (!first_line) throw error(ECONNRESET, "the sender went away before it offered a stream");

  std::optional<receiver> end;
  try {
    const offer offered = offer::parse(*first_line);
    if (options.memory == memory_kind::system) require_odp_receives(nic, offered.kind);
    end.emplace(options, nic, *owner, offered, control, output);
  } catch (const error& reason) {
    control.send(acceptance::refusal(reason.what()));
    throw;
  }
  return run_and_report(*end, options.json);
}

}  // namespace hmm_p2p::stream
