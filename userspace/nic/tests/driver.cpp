// SPDX-License-Identifier: GPL-2.0
#include "tests/driver.hpp"

#include <stdexcept>

#include "hca/ifc.hpp"

namespace mlx5_model::test {
namespace {

constexpr u64 kInputMailboxes = 0x10000;
constexpr u64 kOutputMailboxes = 0x30000;
constexpr u64 kHeap = 0x50000;
constexpr u64 kMailboxStride = 1024;
constexpr u64 kUmemLead = kPageSize + 128;
constexpr u32 kLogQueueSize = 6;
constexpr u32 kLogReceiveStride = 6;
constexpr u64 kAllEventsButCommands = ~u64{1 << 0x0a | 1};

Settings with_peer(Settings settings, const MemoryFile& peer) {
  settings.peers = {peer.path()};
  return settings;
}

void append_pages(std::vector<u8>& command, u64 address, u64 size) {
  for (u64 offset = 0; offset < size; offset += kPageSize) {
    command.resize(command.size() + 8);
    put(Bytes(command).last(8), bytes_at(0, 8), address + offset);
  }
}

std::vector<u8> transition(u16 opcode, u32 qpn) {
  std::vector<u8> command = new_command(opcode, IFC_BYTES(rst2init_qp_in));
  put(command, IFC(rst2init_qp_in, qpn), qpn);
  return command;
}

}  // namespace

std::vector<u8> new_command(u16 opcode, std::size_t size) {
  std::vector<u8> command(size);
  put(command, bytes_at(0, 2), opcode);
  return command;
}

Driver::Driver(Settings settings)
    : card_(with_peer(std::move(settings), peer_)), next_free_(kHeap) {
  if (!card_.fabric().map(0, kRamSize, ram_.fd(), 0, true) ||
      !card_.fabric().map(kPeerBar, kPeerSize, peer_.fd(), 0, true)) {
    throw std::runtime_error("cannot map the guest's memory");
  }
  card_.set_time(now_);
  write_word(0x10, 0);
  write_word(0x14, kCommandQueue);
  execute(COMMAND(ENABLE_HCA, enable_hca_in));
  uar_ = execute(COMMAND(ALLOC_UAR, alloc_uar_in)).number();
  pd_ = execute(COMMAND(ALLOC_PD, alloc_pd_in)).number();

  eq_ = new_ring(kLogQueueSize, kPageSize, 1);
  std::vector<u8> command = COMMAND(CREATE_EQ, create_eq_in);
  put(command, IFC(create_eq_in, eq_context_entry.log_eq_size), eq_.log_size);
  put(command, IFC(create_eq_in, event_bitmask[0]), kAllEventsButCommands);
  append_pages(command, eq_.buffer, kPageSize);
  eq_.number = execute(command).number();

  umr_qp_ = create_qp({.type = QpOptions::umr});
  connect(umr_qp_, 0, 0);
}

u64 Driver::allocate(u64 size) {
  const u64 address =
      std::exchange(next_free_, next_free_ + divide_up(size, kPageSize) * kPageSize);
  if (next_free_ > kRamSize) throw std::runtime_error("the guest is out of memory");
  return address;
}

Ring Driver::new_ring(u32 log_size, u64 bytes, u8 fill) {
  const Ring ring{.buffer = allocate(bytes), .record = allocate(8), .log_size = log_size};
  std::ranges::fill(at(ring.buffer).first(bytes), fill);
  return ring;
}

void Driver::run(Duration wait, unsigned max_turns) {
  const Time end = now_ + wait;
  for (unsigned turn = 0; turn < max_turns && card_.next_run() <= end; ++turn) {
    now_ = std::max(now_, card_.next_run());
    card_.set_time(now_);
    card_.run();
  }
  now_ = end;
  card_.set_time(now_);
}

void Driver::write_word(u64 offset, u32 value) {
  std::array<u8, 4> word{};
  put(word, bytes_at(0, 4), value);
  card_.write(kDeviceBar, offset, word);
}

void Driver::ring(u32 uar, u32 offset, u64 value) {
  std::array<u8, 8> doorbell{};
  put(doorbell, bytes_at(0, 8), value);
  card_.write(kDeviceBar, uar * kPageSize + offset, doorbell);
}

void Driver::chain_mailboxes(u64 first, std::size_t size) {
  for (u64 i = 0; i < divide_up(size, 512); ++i) {
    put(at(first + i * kMailboxStride), bytes_at(560, 8), first + (i + 1) * kMailboxStride);
  }
}

Reply Driver::execute(std::vector<u8> in, std::size_t out_size) {
  if (tamper) tamper(in);
  const Bytes entry = at(kCommandQueue).first(64);
  std::ranges::fill(entry, 0);
  put(entry, bytes_at(4, 4), in.size());
  put(entry, bytes_at(8, 8), kInputMailboxes);
  copy_bytes(part(entry, bytes_at(16, 16)), in);
  put(entry, bytes_at(48, 8), kOutputMailboxes);
  put(entry, bytes_at(56, 4), out_size);
  entry[63] = 1;
  chain_mailboxes(kInputMailboxes, in.size());
  chain_mailboxes(kOutputMailboxes, out_size);
  for (u64 i = 0; 16 + i * 512 < in.size(); ++i) {
    copy_bytes(at(kInputMailboxes + i * kMailboxStride).first(512), tail(in, 16 + i * 512));
  }

  write_word(0x18, 1);

  std::vector<u8> out(out_size);
  copy_bytes(out, part(entry, bytes_at(32, 16)));
  for (u64 i = 0; 16 + i * 512 < out_size; ++i) {
    copy_bytes(tail(out, 16 + i * 512), at(kOutputMailboxes + i * kMailboxStride).first(512));
  }
  const auto status = get<CommandStatus>(out, bytes_at(0, 1));
  return {(entry[63] & 1) == 0, static_cast<u8>(entry[63] >> 1), status, std::move(out)};
}

Reply Driver::execute_on(u16 opcode, u32 number, std::size_t out_size) {
  std::vector<u8> command = new_command(opcode, 16);
  put(command, bytes_at(9, 3), number);
  return execute(command, out_size);
}

std::optional<Entry> Driver::take(Ring& ring) {
  Entry entry{};
  copy_bytes(entry, at(ring.buffer + (ring.count & low_bits(ring.log_size)) * 64));
  if ((entry[63] & 1) != (ring.count >> ring.log_size & 1)) return std::nullopt;
  put(at(ring.record), bytes_at(1, 3), ++ring.count);
  return entry;
}

std::optional<Entry> Driver::next_event() {
  const std::optional<Entry> event = take(eq_);
  write_word(uar_ * kPageSize + 0x40, eq_.number << 24 | eq_.count);
  return event;
}

void Driver::resume(u64 token, bool error) {
  std::vector<u8> command = COMMAND(PAGE_FAULT_RESUME, page_fault_resume_in);
  put(command, bytes_at(8, 1), error ? 0x80 : 0);
  put(command, bytes_at(10, 6), token);
  execute(command);
}

u64 Driver::read_register(Register offset) {
  u64 value = 0;
  card_.read(kRegisterBar, static_cast<u64>(offset), writable_bytes_of(value));
  return value;
}

void Driver::write_register(Register offset, u64 value) {
  card_.write(kRegisterBar, static_cast<u64>(offset), bytes_of(value));
}

u32 Driver::create_key(const KeyOptions& options) {
  constexpr u32 kVariant = 0x42;
  const u64 octwords = divide_up(options.entries.size(), 2);
  std::vector<u8> command =
      new_command(MLX5_CMD_OP_CREATE_MKEY, IFC_BYTES(create_mkey_in) + 16 * octwords);
  const Bytes context = part(command, IFC(create_mkey_in, memory_key_mkey_entry));
  for (const Field field : {IFC(mkc, lr), IFC(mkc, rr), IFC(mkc, umr_en), IFC(mkc, en_rinval)}) {
    put(context, field, 1);
  }
  for (const Field field : {IFC(mkc, lw), IFC(mkc, rw), IFC(mkc, a)}) {
    put(context, field, options.writable);
  }
  put(context, IFC(mkc, free), options.free);
  put(context, IFC(mkc, access_mode_1_0), options.mode);
  put(context, IFC(mkc, ma_translation_mode), options.ats);
  put(context, IFC(mkc, qpn), 0xffffff);
  put(context, IFC(mkc, mkey_7_0), kVariant);
  put(context, IFC(mkc, pd), pd_ + options.other_pd);
  put(context, IFC(mkc, start_addr), options.start);
  put(context, IFC(mkc, len), options.size);
  put(context, IFC(mkc, length64), options.size == 0);
  put(context, IFC(mkc, log_page_size), options.page_shift);
  put(context, IFC(mkc, translations_octword_size), octwords);
  put(command, IFC(create_mkey_in, translations_octword_actual_size), octwords);
  put_words(tail(command, IFC(create_mkey_in, klm_pas_mtt)), options.entries);
  return execute(command).number() << 8 | kVariant;
}

Region Driver::create_region(u32 pages, bool present) {
  const u32 size = pages * kPageSize;
  KeyOptions options{.start = allocate(size), .size = size};
  for (u64 page = 0; page < pages; ++page) {
    options.entries.push_back(present ? (options.start + page * kPageSize) | kPresent : 0);
  }
  return {{options.start, create_key(options), size}, at(options.start).first(size)};
}

void Driver::post_entries(u32 key, u32 first, std::vector<u64> words) {
  words.resize(divide_up(words.size(), 8) * 8);
  post_send(umr_qp_,
            Wqe(Opcode::umr, key)
                .umr(kUmrInline | kUmrOffset | kUmrIfInUse, 0, {}, first / 2, words.size() / 2)
                .entries(words));
  run();
}

u32 Driver::set_entries(u32 key, u32 first, std::vector<u64> words) {
  post_entries(key, first, std::move(words));
  std::optional<Cqe> cqe = poll_umr();
  if (!cqe && card_.hca().hostility.is_on()) {
    run(Hostility::kLongestDelay, 200);
    cqe = poll_umr();
  }
  return cqe ? cqe->syndrome() : ~0U;
}

u32 Driver::set_present(const Region& region, u64 pages) {
  std::vector<u64> words(std::min<u64>(64, region.all.size / kPageSize));
  for (u64 page = 0; page < words.size(); ++page) {
    if ((pages >> page & 1) != 0) words[page] = (region.all.address + page * kPageSize) | kPresent;
  }
  return set_entries(region.all.key, 0, words);
}

void Driver::open_user_context() {
  uid_ = get(execute(COMMAND(CREATE_UCTX, create_uctx_in)).out, IFC(create_uctx_out, uid));
}

u64 Driver::register_umem(const Ring& ring) {
  const u64 start = ring.buffer - kUmemLead;
  const u64 first_page = start - start % kPageSize;
  const u64 size = ring.record + kPageSize - first_page;
  std::vector<u8> command = COMMAND(CREATE_UMEM, create_umem_in);
  put(command, IFC(create_umem_in, uid), uid_);
  put(command, IFC(create_umem_in, umem.page_offset), start % kPageSize);
  put(command, IFC(create_umem_in, umem.num_of_mtt), size / kPageSize);
  append_pages(command, first_page, size);
  last_umem_ = execute(command).number();
  return ring.record - start;
}

Reply Driver::change_group(u16 opcode, u32 qpn, const Gid& group) {
  std::vector<u8> command = new_command(opcode, IFC_BYTES(attach_to_mcg_in));
  put(command, IFC(attach_to_mcg_in, qpn), qpn);
  copy_bytes(part(command, IFC(attach_to_mcg_in, multicast_gid)), group);
  return execute(command);
}

Ring Driver::create_cq(u32 log_size) {
  Ring cq = new_ring(log_size, 64 << log_size, 0xf1);
  std::vector<u8> command = COMMAND(CREATE_CQ, create_cq_in);
  put(command, IFC(create_cq_in, cq_context.log_cq_size), log_size);
  put(command, IFC(create_cq_in, cq_context.uar_page), uar_);
  put(command, IFC(create_cq_in, cq_context.c_eqn_or_apu_element), eq_.number);
  put(command, IFC(create_cq_in, cq_context.dbr_addr), cq.record);
  if (uid_ == 0) {
    append_pages(command, cq.buffer, 64 << log_size);
  } else {
    put(command, IFC(create_cq_in, uid), uid_);
    put(command, IFC(create_cq_in, cq_context.dbr_addr), register_umem(cq));
    put(command, IFC(create_cq_in, cq_context.dbr_umem_valid), 1);
    put(command, bytes_at(20, 4), last_umem_);
    put(command, bytes_at(80, 8), kUmemLead);
    put(command, bytes_at(88, 4), last_umem_);
    put(command, IFC(create_cq_in, cq_umem_valid), 1);
  }
  cq.number = execute(command).number();
  return cq;
}

std::optional<Cqe> Driver::poll(Ring& cq) {
  const std::optional<Entry> entry = take(cq);
  return entry ? std::optional(Cqe{*entry}) : std::nullopt;
}

void Driver::arm(const Ring& cq, bool solicited_only) {
  ring(uar_, 0x20, u64{(solicited_only ? 1U << 24 : 0) | cq.count} << 32 | cq.number);
}

Ring Driver::describe_work_queue(Bytes work_queue, bool linked) {
  const Ring queue = new_ring(kLogQueueSize, kPageSize);
  put(work_queue, IFC(wq, wq_type), !linked);
  put(work_queue, IFC(wq, pd), pd_);
  put(work_queue, IFC(wq, dbr_addr), queue.record);
  put(work_queue, IFC(wq, log_wq_sz), kLogQueueSize);
  put(work_queue, IFC(wq, log_wq_stride), kLogReceiveStride);
  if (uid_ == 0) {
    put(tail(work_queue, IFC(wq, pas)), bytes_at(0, 8), queue.buffer);
  } else {
    put(work_queue, IFC(wq, dbr_addr), register_umem(queue));
    put(work_queue, IFC(wq, wq_umem_offset), kUmemLead);
    for (const Field id : {IFC(wq, dbr_umem_id), IFC(wq, wq_umem_id)})
      put(work_queue, id, last_umem_);
    put(work_queue, IFC(wq, dbr_umem_valid), 1);
    put(work_queue, IFC(wq, wq_umem_valid), 1);
  }
  return queue;
}

Ring Driver::create_srq(bool linked) {
  std::vector<u8> command = new_command(MLX5_CMD_OP_CREATE_RMP, IFC_BYTES(create_rmp_in) + 8);
  Ring srq = describe_work_queue(tail(command, IFC(create_rmp_in, ctx.wq)), linked);
  put(command, IFC(create_rmp_in, uid), uid_);
  srq.number = execute(command).number();
  return srq;
}

Qp Driver::create_qp(const QpOptions& options) {
  Qp qp{0, create_cq(options.log_cq_size), new_ring(kLogQueueSize, 2 * kPageSize), {}};
  qp.sends = qp.receives;
  qp.sends.buffer += options.srq != nullptr ? 0 : kPageSize;
  qp.sends.record += 4;

  std::vector<u8> command = COMMAND(CREATE_QP, create_qp_in);
  const Bytes context = part(command, IFC(create_qp_in, qpc));
  put(context, IFC(qpc, st), options.type);
  put(context, IFC(qpc, uar_page), uar_);
  put(context, IFC(qpc, cqn_snd), qp.cq.number);
  put(context, IFC(qpc, cqn_rcv), qp.cq.number);
  put(context, IFC(qpc, log_sq_size), kLogQueueSize);
  put(context, IFC(qpc, log_rq_size), kLogQueueSize);
  put(context, IFC(qpc, log_rq_stride), kLogReceiveStride - 4);
  put(context, IFC(qpc, dbr_addr), qp.receives.record);
  put(context, IFC(qpc, cs_req), options.scatter_to_cqe ? 0x11 : 0);
  put(context, IFC(qpc, cs_res), options.scatter_to_cqe ? 0x1 : 0);
  if (options.srq != nullptr) {
    put(context, IFC(qpc, rq_type), 1);
    put(context, IFC(qpc, srqn_rmpn_xrqn), options.srq->number);
  }
  put(context, IFC(qpc, block_lb_mc), options.blocks_own_multicast);
  if (uid_ == 0) {
    append_pages(command, qp.receives.buffer, 2 * kPageSize);
  } else {
    put(command, IFC(create_qp_in, uid), uid_);
    put(context, IFC(qpc, pd), pd_);
    put(context, IFC(qpc, dbr_addr), register_umem(qp.receives));
    put(context, IFC(qpc, dbr_umem_valid), 1);
    put(context, bytes_at(228, 4), last_umem_);
    put(command, IFC(create_qp_in, wq_umem_offset), kUmemLead);
    put(command, IFC(create_qp_in, wq_umem_id), last_umem_);
    put(command, IFC(create_qp_in, wq_umem_valid), 1);
  }
  qp.number = execute(command).number();

  command = transition(MLX5_CMD_OP_RST2INIT_QP, qp.number);
  put(command, IFC(rst2init_qp_in, qpc.pd), uid_ == 0 ? pd_ : 0);
  put(command, IFC(rst2init_qp_in, qpc.q_key), kQkey);
  put(command, IFC(rst2init_qp_in, qpc.rre), 1);
  put(command, IFC(rst2init_qp_in, qpc.rwe), 1);
  put(command, IFC(rst2init_qp_in, qpc.rae), 1);
  execute(command);
  return qp;
}

void Driver::connect(const Qp& qp, u32 lid, u32 qpn, const QpOptions& options) {
  std::vector<u8> command = transition(MLX5_CMD_OP_INIT2RTR_QP, qp.number);
  put(command, IFC(init2rtr_qp_in, qpc.remote_qpn), qpn);
  put(command, IFC(init2rtr_qp_in, qpc.min_rnr_nak), options.rnr_timer);
  put(command, IFC(init2rtr_qp_in, qpc.primary_address_path.rlid), lid);
  execute(command);
  command = transition(MLX5_CMD_OP_RTR2RTS_QP, qp.number);
  put(command, IFC(rtr2rts_qp_in, qpc.rnr_retry), options.rnr_retry);
  put(command, IFC(rtr2rts_qp_in, qpc.primary_address_path.ack_timeout), 14);
  execute(command);
}

// A linked queue is walked in steps of 3, so that it does not pass for a ring.
void Driver::post_receive(Ring& queue, std::initializer_list<Segment> segments, bool linked) {
  const u32 step = linked ? 3 : 1;
  const u64 mask = low_bits(queue.log_size);
  Bytes entry = at(queue.buffer + (queue.count * step & mask) * 64).first(64);
  if (linked) {
    put(entry, bytes_at(2, 2), (queue.count + 1) * step & mask);
    entry = entry.subspan(16);
  }
  for (const Segment& segment : segments) {
    put_pointer(entry, segment);
    entry = tail(entry, 16);
  }
  put_pointer(entry, {0, 0x100, 0});
  put(at(queue.record), bytes_at(2, 2), ++queue.count);
}

void Driver::post_cyclic_shared_receive(Ring& queue, const Segment& segment) {
  post_receive(queue, {{0, 0, 0}, segment});
}

void Driver::post_send(Qp& qp, const Wqe& wqe) {
  std::vector<u8> bytes = wqe.bytes;
  put(bytes, bytes_at(1, 2), qp.sends.count);
  put(bytes, bytes_at(4, 3), qp.number);
  if (tamper) tamper(bytes);
  for (std::size_t offset = 0; offset < bytes.size(); offset += 64) {
    const u64 slot = qp.sends.count++ & low_bits(qp.sends.log_size);
    copy_bytes(at(qp.sends.buffer + slot * 64).first(64), tail(bytes, offset));
  }
  put(at(qp.sends.record), bytes_at(2, 2), qp.sends.count);
  ring(uar_, 0x800, u64{qp.number} << 8);
}

}  // namespace mlx5_model::test
