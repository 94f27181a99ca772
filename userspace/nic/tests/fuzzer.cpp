// SPDX-License-Identifier: GPL-2.0
// Plays a broken guest: it sets up real objects, so that it gets past the first checks, and damages
// commands, WQEs, doorbells, queue memory and link frames on the way. Each round depends on its
// seed alone. The sanitizers judge the model, and memory next to the guest's is poisoned for them.
//
//   mlx5-model-fuzzer ROUNDS [FIRST-SEED]

#include <sanitizer/asan_interface.h>
#include <sys/socket.h>

#include <deque>
#include <map>
#include <random>

#include "commands/command.hpp"
#include "device/tests/fuzzing.hpp"
#include "hca/ifc.hpp"
#include "tests/ethernet_driver.hpp"
#include "tests/fault_event.hpp"

namespace mlx5_model::test {
namespace {

constexpr unsigned kActionsPerRound = 300;
constexpr unsigned kMaxTurns = 16;
constexpr u64 kGuardSize = 64 << 10;
constexpr u32 kRegionPages = 8;
constexpr u32 kLinkedLid = 2;

using pci_model::test::check;

class Random {
 public:
  explicit Random(u64 seed) : engine_(seed) {}

  u64 below(u64 limit) { return engine_() % limit; }
  bool one_in(u64 odds) { return below(odds) == 0; }

  template <typename Range>
  auto& pick(Range&& range) {
    return range[below(std::size(range))];
  }

  // Values at which arithmetic goes wrong, and addresses at the edges of memory.
  u64 awkward() {
    const std::array<u64, 8> bases{0,
                                   u64{1} << below(64),
                                   kRamSize - kGuardSize,
                                   kPeerBar,
                                   kPeerBar + kPeerSize,
                                   below(kRamSize),
                                   below(64),
                                   engine_()};
    return pick(bases) + (one_in(2) ? 0 : below(17) - 8);
  }

  void damage(Bytes bytes) {
    for (u64 count = 1 + below(3); count > 0 && !bytes.empty(); --count) {
      // The first bytes of a structure matter most.
      const u64 offset = below(one_in(2) ? std::min<u64>(bytes.size(), 96) : bytes.size());
      const u64 size = u64{1} << below(4);
      if (one_in(3)) {
        bytes[offset] ^= 1 << below(8);
      } else {
        put(bytes, bytes_at(offset / size * size, size), awkward());
      }
    }
  }

 private:
  std::mt19937_64 engine_;
};

class Round {
 public:
  explicit Round(u64 seed);
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round() { ASAN_UNPOISON_MEMORY_REGION(guard_, kGuardSize); }

  void play();
  [[nodiscard]] const Counters& counters() { return driver_.card().counters(); }

 private:
  std::vector<u8> make_capture();
  Settings make_settings();
  void guard_end_of_ram();
  Segment some_segment();
  Wqe some_wqe(const Qp& qp, bool datagram);
  Wqe some_umr();

  void add_key();
  void add_qps();
  void send();
  void receive();
  void manage();
  void answer_event();
  void replay_command();
  void invent_command();
  void damage_command_entry();
  void damage_queue();
  void touch_bar();
  void send_over_link();

  Random random_;
  MemoryFile capture_{make_capture()};
  Driver driver_{make_settings()};
  u8* guard_ = nullptr;
  UniqueFd cable_;
  Ring srq_;
  std::optional<RawQueue> raw_;
  Qp manager_;
  std::vector<Region> regions_;
  std::vector<Segment> ranges_;
  std::deque<std::pair<Qp, QpOptions>> qps_;
  std::vector<std::vector<u8>> commands_;
  bool recording_ = true;
};

std::vector<u8> Round::make_capture() {
  std::vector<std::vector<u8>> frames;
  for (int i = 0; i < 16; ++i) {
    frames.push_back(udp_frame(7, 1, random_.below(2000)));
    if (random_.one_in(2)) random_.damage(frames.back());
    if (random_.one_in(4)) frames.back().resize(random_.below(50));
  }
  std::vector<u8> file = pcap_of(frames);
  constexpr std::array<u16, 5> kOtherLinkTypes{0, 101, 113, 229, 276};
  if (random_.one_in(4)) {
    put(file, bytes_at(20, 4), kOtherLinkTypes[random_.below(kOtherLinkTypes.size())]);
  }
  if (random_.one_in(8)) file.resize(file.size() - random_.below(100));
  return file;
}

Settings Round::make_settings() {
  Settings settings;
  settings.peer_route = static_cast<PeerRoute>(random_.below(3));
  settings.fault_scheme = static_cast<FaultScheme>(random_.below(2));
  settings.profile = static_cast<Profile>(random_.below(2));
  if (random_.one_in(2)) settings.hostile_seed = random_.awkward();
  settings.breaks_fence = random_.one_in(8);
  if (random_.one_in(4)) settings.capture = capture_.path();
  return settings;
}

void Round::guard_end_of_ram() {
  Fabric& fabric = driver_.card().fabric();
  Extents end;
  check(fabric.resolve(kRamSize - kGuardSize, kGuardSize, Direction::read, end), "RAM is missing");
  guard_ = end.pieces().front().host;
  fabric.unmap(kRamSize - kGuardSize, kGuardSize);
  ASAN_POISON_MEMORY_REGION(guard_, kGuardSize);
}

Round::Round(u64 seed) : random_(seed), srq_(driver_.create_srq()) {
  guard_end_of_ram();
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "no socket pair");
  cable_ = UniqueFd(ends[0]);
  driver_.card().hca().port.plug(UniqueFd(ends[1]));

  for (int i = 0; i < 3; ++i) {
    regions_.push_back(driver_.create_region(kRegionPages, i != 0));
    ranges_.push_back(regions_.back().all);
  }
  manager_ = driver_.create_qp({.type = QpOptions::general_services});
  driver_.connect(manager_, 0, 0);
  driver_.tamper = [this, odds = 3 + random_.below(30)](std::vector<u8>& bytes) {
    if (recording_) commands_.push_back(bytes);
    if (random_.one_in(odds)) random_.damage(bytes);
    if (random_.one_in(8 * odds)) bytes.resize(random_.below(bytes.size() + 64));
  };
  if (driver_.card().is_ethernet()) raw_.emplace(driver_).add_rule(7);
  if (random_.one_in(2)) {
    driver_.open_user_context();
    srq_ = driver_.create_srq(random_.one_in(2));
  }
  add_qps();
}

Segment Round::some_segment() {
  const Segment& range = random_.pick(ranges_);
  const u64 offset = random_.below(range.size) & (random_.one_in(2) ? ~u64{7} : ~u64{0});
  const u64 room = std::min<u64>(range.size - offset, u64{16} << random_.below(12));
  return {range.address + offset, range.key, static_cast<u32>(1 + random_.below(room))};
}

void Round::add_key() {
  constexpr u32 kSize = kRegionPages * kPageSize;
  KeyOptions options{.mode = static_cast<u32>(random_.below(4)), .size = kSize};
  if (options.mode == 0) options.start = random_.awkward();
  for (u32 i = 0; i < kRegionPages; ++i) {
    const Segment& child = random_.pick(ranges_);
    if (options.mode == 1) {
      options.entries.push_back((random_.awkward() & ~low_bits(kPageShift)) | kPresent);
    } else {
      options.entries.push_back(kPageSize << 32 | (random_.one_in(8) ? kNullKey : child.key));
      options.entries.push_back(child.address + random_.below(child.size - kPageSize));
    }
  }
  if (options.mode == 2 && random_.one_in(2)) {
    options.entries[0] = kPageSize * (kRegionPages - 1) << 32 | 0x400;  // an interleaved layout
    options.entries[1] = u64{2} << 32 | (kRegionPages - 1);
  }
  ranges_.push_back({options.start, driver_.create_key(options), kSize});
}

void Round::add_qps() {
  const QpOptions options{.type = static_cast<QpOptions::Type>(random_.below(5) % 3),
                          .srq = random_.one_in(3) ? &srq_ : nullptr,
                          .scatter_to_cqe = random_.one_in(3),
                          .rnr_retry = static_cast<u32>(random_.below(8)),
                          .log_cq_size = 6};
  const Qp one = driver_.create_qp(options);
  const Qp other = random_.one_in(4) ? one : driver_.create_qp(options);
  const u32 lid = random_.one_in(5) ? kLinkedLid : 1;
  driver_.connect(one, lid, other.number, options);
  driver_.connect(other, lid, one.number, options);
  qps_.emplace_back(one, options);
  qps_.emplace_back(other, options);
  // Older ones have mostly failed by now.
  if (qps_.size() > 4) qps_.erase(qps_.begin(), qps_.begin() + 2);
}

Wqe Round::some_umr() {
  std::array<u8, 64> context{};
  random_.damage(context);
  const bool inlined = random_.one_in(2);
  Wqe wqe(Opcode::umr, random_.pick(ranges_).key);
  wqe.umr((inlined ? kUmrInline : 0) | kUmrOffset, random_.one_in(2) ? 0 : random_.awkward(),
          context, random_.below(2), random_.below(5));
  if (!inlined) return wqe.data(some_segment());
  std::array<u64, 8> entries{};
  for (u64& entry : entries) entry = random_.awkward() | kPresent;
  return wqe.entries(entries);
}

Wqe Round::some_wqe(const Qp& qp, bool datagram) {
  using enum Opcode;
  constexpr std::array kOpcodes{Opcode::send, send_immediate, write,     write_immediate, read,
                                read,         compare_swap,   fetch_add, send_invalidate, umr,
                                nop};
  const Opcode opcode = datagram ? Opcode::send : random_.pick(kOpcodes);
  if (opcode == umr) return some_umr();

  Wqe wqe(opcode, random_.pick(ranges_).key);
  if (datagram) wqe.datagram(1 + random_.below(2), qp.number, kQkey, random_.one_in(2));
  if (opcode >= write && opcode != Opcode::send && opcode != send_immediate) {
    wqe.remote(some_segment());
  }
  if (opcode == compare_swap || opcode == fetch_add) {
    Segment result = some_segment();
    result.size = 8;
    return wqe.operands(random_.awkward()).data(result);
  }
  if (opcode != read && random_.one_in(4)) {
    return wqe.inline_data(regions_[0].memory.first(random_.below(900)));
  }
  for (u64 count = random_.below(3); count > 0; --count) wqe.data(some_segment());
  return wqe;
}

void Round::send() {
  auto& [qp, options] = random_.pick(qps_);
  recording_ = false;
  driver_.post_send(qp, some_wqe(qp, options.type == QpOptions::ud));
  recording_ = true;
  while (!random_.one_in(8) && driver_.poll(qp.cq)) driver_.arm(qp.cq, random_.one_in(2));
}

void Round::receive() {
  auto& [qp, options] = random_.pick(qps_);
  driver_.post_receive(options.srq != nullptr ? srq_ : qp.receives,
                       {some_segment(), random_.pick(ranges_)}, options.srq != nullptr);
  if (raw_) driver_.post_receive(raw_->receives, {some_segment(), random_.pick(ranges_)});
}

// Multicast groups, and questions for the subnet administrator.
void Round::manage() {
  constexpr std::array<u8, 3> kMethods{0x01, 0x02, 0x15};
  constexpr std::array<u8, 3> kAttributes{0x01, 0x35, 0x38};
  const Gid group{0xff, static_cast<u8>(random_.below(2))};
  driver_.change_group(random_.one_in(4) ? MLX5_CMD_OP_DETACH_FROM_MCG : MLX5_CMD_OP_ATTACH_TO_MCG,
                       random_.pick(qps_).first.number, group);
  std::array<u8, 256> mad{1, 3, 2, random_.pick(kMethods)};
  mad[17] = random_.pick(kAttributes);
  copy_bytes(tail(mad, 56), group);
  recording_ = false;
  driver_.post_receive(manager_.receives, {regions_[1].all});
  driver_.post_send(manager_,
                    Wqe(Opcode::send).unsignaled().datagram(1, 1, kQkey).inline_data(mad));
  driver_.post_send(manager_, Wqe(Opcode::send).multicast(group, kQkey).data(some_segment()));
  recording_ = true;
  while (!random_.one_in(8) && driver_.poll(manager_.cq)) driver_.arm(manager_.cq);
}

void Round::answer_event() {
  recording_ = false;
  driver_.set_present(random_.pick(regions_), random_.one_in(3) ? random_.awkward() : ~u64{0});
  for (int i = 0; i < 8; ++i) {
    if (const auto event = driver_.next_event()) {
      driver_.resume(FaultEvent{*event}.token(), random_.one_in(5));
    }
  }
  recording_ = true;
}

void Round::replay_command() {
  std::vector<u8> command = random_.pick(commands_);
  random_.damage(command);
  check(driver_.execute(command, random_.below(600)).returned, "a command was never returned");
}

void Round::invent_command() {
  const std::array tables{adapter_commands(),  capability_commands(), port_commands(),
                          memory_commands(),   queue_commands(),      queue_commands(),
                          ethernet_commands(), devx_commands()};
  const CommandHandler& handler = random_.pick(random_.pick(tables));
  const bool resets =
      handler.opcode == MLX5_CMD_OP_ENABLE_HCA || handler.opcode == MLX5_CMD_OP_DISABLE_HCA;
  if (resets && !random_.one_in(10)) return;

  std::vector<u8> command = new_command(handler.opcode, handler.least_input + random_.below(64));
  put(command, bytes_at(6, 2), random_.below(8));
  const std::array<u64, 4> numbers{random_.pick(qps_).first.number, 0x10 + random_.below(8),
                                   raw_ ? raw_->receives.number : 0x5004, random_.below(4)};
  put(command, bytes_at(9, 3), random_.pick(numbers));
  if (handler.opcode >= MLX5_CMD_OP_SET_FLOW_TABLE_ROOT)
    put(command, bytes_at(21, 3), random_.below(3));
  const Reply reply = driver_.execute(command, 8 + random_.below(5000));
  check(reply.returned, "a command was never returned");
  check(reply.delivery != 0 || reply.status <= CommandStatus::bad_output_length, "no such status");
}

void Round::damage_command_entry() {
  const Bytes entry = driver_.ram().bytes().subspan(kCommandQueue, 64);
  random_.damage(entry);
  entry[63] = 1;
  driver_.ring(0, 0x18, u64{1} << 32);
}

void Round::damage_queue() {
  const Qp& qp = random_.pick(qps_).first;
  const std::array rings{qp.cq, qp.sends, qp.receives, srq_, raw_ ? raw_->receives : srq_};
  const Ring& ring = random_.pick(rings);
  const Bytes ram = driver_.ram().bytes();
  random_.damage(random_.one_in(2) ? ram.subspan(ring.record, 4) : ram.subspan(ring.buffer, 512));
  driver_.ring(driver_.uar(), 0x800, u64{qp.number} << 8);
}

// All but the command queue's address, without which the rest of the round would test nothing.
void Round::touch_bar() {
  std::vector<u8> data(random_.below(17));
  random_.damage(data);
  const std::array<u64, 4> doorbells{0x20, 0x40, 0x48, 0x800};
  Card& card = driver_.card();
  card.write(kDeviceBar, driver_.uar() * kPageSize + random_.pick(doorbells), data);
  card.write(kRegisterBar, random_.below(0x48), data);
  card.read(kRegisterBar, random_.below(0x200), data);
  card.read(kDeviceBar, random_.below(0x2000), data);
}

// Stands in for the other model: it turns the model's frames around, damaged or not.
void Round::send_over_link() {
  Port& port = driver_.card().hca().port;
  port.flush_link();
  Frame frame;
  if (::recv(cable_.get(), &frame, sizeof(frame), 0) != sizeof(frame)) return;
  std::vector<u8> payload(frame.payload_size);
  check(frame.version == Frame::kVersion, "the model sent a malformed frame");
  for (Bytes rest = payload; !rest.empty(); port.flush_link()) {
    rest = tail(rest, std::max<ssize_t>(0, ::recv(cable_.get(), rest.data(), rest.size(), 0)));
  }

  if (frame.kind == Frame::Kind::request && random_.one_in(2)) {
    frame.kind = Frame::Kind::response;
    frame.response = {static_cast<Verdict>(random_.below(16) % 9), frame.request.size};
    payload.resize(returns_data(frame.request.operation) ? frame.request.size : 0);
  } else {
    frame.request.source.lid = kLinkedLid;
    frame.request.destination.lid = 1;
  }
  if (frame.kind != Frame::Kind::hello && random_.one_in(2)) {
    random_.damage(random_.one_in(4) ? writable_bytes_of(frame.response)
                                     : writable_bytes_of(frame.request));
  }
  frame.payload_size = std::min<u32>(payload.size(), kGuardSize);
  payload.insert(payload.begin(), bytes_of(frame).begin(), bytes_of(frame).end());
  ::send(cable_.get(), payload.data(), sizeof(frame) + frame.payload_size, 0);
  port.receive_from_link();
}

void Round::play() {
  struct Action {
    unsigned weight;
    void (Round::*take)();
  };
  constexpr auto kActions = std::to_array<Action>({
      {30, &Round::send},
      {15, &Round::receive},
      {10, &Round::answer_event},
      {10, &Round::send_over_link},
      {6, &Round::add_qps},
      {4, &Round::manage},
      {3, &Round::add_key},
      {8, &Round::replay_command},
      {8, &Round::invent_command},
      {2, &Round::damage_command_entry},
      {2, &Round::damage_queue},
      {2, &Round::touch_bar},
  });
  std::vector<void (Round::*)()> urn;
  for (const Action& action : kActions) urn.insert(urn.end(), action.weight, action.take);

  for (unsigned i = 0; i < kActionsPerRound; ++i) {
    (this->*random_.pick(urn))();
    driver_.run(std::chrono::microseconds(u64{1} << random_.below(21)), kMaxTurns);
  }
}

NamedCounters play_round(u64 seed) {
  Round round(seed);
  round.play();
  return {{"requests done", round.counters()[Counter::work_requests]},
          {"requests failed", round.counters()[Counter::error_completions]},
          {"page faults", round.counters()[Counter::page_faults]},
          {"peer writes queued", round.counters()[Counter::queued_peer_writes]},
          {"commands rejected", round.counters()[Counter::rejected_commands]}};
}

}  // namespace
}  // namespace mlx5_model::test

int main(int argc, char** argv) {
  return pci_model::test::run_fuzzer("mlx5-model-fuzzer", argc, argv, mlx5_model::test::play_round);
}
