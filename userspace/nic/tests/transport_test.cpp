// SPDX-License-Identifier: GPL-2.0
#include "hca/ifc.hpp"
#include "tests/connection.hpp"

namespace mlx5_model::test {
namespace {

u64 word_at(const Region& region) {
  u64 word = 0;
  copy_bytes(writable_bytes_of(word), region.memory);
  return word;
}

int next_event_type(Driver& driver) {
  const std::optional<Entry> event = driver.next_event();
  return event ? (*event)[1] : -1;
}

TEST(Reliable, WriteGathersAtUnalignedOffsets) {
  Connection c;
  ASSERT_EQ(c.post(Wqe(Opcode::write)
                       .remote(c.target.at(4090, 0))
                       .data(c.source.at(1, 5000))
                       .data(c.source.at(9000, 7))),
            kSuccess);
  EXPECT_TRUE(is_zero(c.target.memory.first(4090)));
  EXPECT_TRUE(same(c.target.memory.subspan(4090, 5000), c.source.memory.subspan(1, 5000)));
  EXPECT_TRUE(same(c.target.memory.subspan(9090, 7), c.source.memory.subspan(9000, 7)));
  EXPECT_TRUE(is_zero(c.target.memory.subspan(9097)));
  EXPECT_EQ(c.driver.count(Counter::payload_from_ram), 5007);
  EXPECT_EQ(c.driver.count(Counter::payload_to_ram), 5007);
  EXPECT_TRUE(c.driver.is_idle());
}

TEST(Reliable, LongMessagesArriveWhole) {
  Connection c({}, {}, 300);
  ASSERT_EQ(c.read(c.target.all, c.source.all), kSuccess);
  EXPECT_TRUE(same(c.target.memory, c.source.memory));

  std::ranges::fill(c.target.memory, 0);
  c.driver.post_receive(c.responder.receives, {c.target.all});
  ASSERT_EQ(c.post(Wqe(Opcode::send).data(c.source.all)), kSuccess);
  EXPECT_EQ(c.driver.poll(c.responder.cq).value().size(), c.source.all.size);
  EXPECT_TRUE(same(c.target.memory, c.source.memory));
}

TEST(Reliable, InlineSendsWrapAroundTheQueue) {
  Connection c;
  for (u32 i = 0; i < 100; ++i) {
    const ConstBytes payload = c.source.memory.subspan(i, 150);
    c.driver.post_receive(c.responder.receives, {c.target.at(0, 100), c.target.at(100, 100)});
    ASSERT_EQ(c.post(Wqe(Opcode::send_immediate, i).inline_data(payload)), kSuccess);
    const Cqe received = c.driver.poll(c.responder.cq).value();
    ASSERT_EQ(received.kind(), 3);
    ASSERT_EQ(received.immediate(), i);
    ASSERT_EQ(received.wqe_index(), i);
    ASSERT_TRUE(same(c.target.memory.first(150), payload));
  }
}

TEST(Reliable, UnsignaledRequestsLeaveNoCompletion) {
  Connection c;
  EXPECT_EQ(c.post(Wqe(Opcode::write).remote(c.target.all).data(c.source.all).unsignaled()),
            kPending);
  EXPECT_TRUE(same(c.target.memory, c.source.memory));
}

TEST(Reliable, AtomicsReturnTheOldValue) {
  Connection c;
  const auto atomic = [&](Opcode opcode, u64 operand, u64 compare) {
    EXPECT_EQ(
        c.post(Wqe(opcode).remote(c.target.all).operands(operand, compare).data(c.source.at(0, 8))),
        kSuccess);
    return std::pair(word_at(c.source), word_at(c.target));
  };
  EXPECT_EQ(atomic(Opcode::fetch_add, 5, 0), (std::pair<u64, u64>(0, 5)));
  EXPECT_EQ(atomic(Opcode::compare_swap, 9, 4), (std::pair<u64, u64>(5, 5)));
  EXPECT_EQ(atomic(Opcode::compare_swap, 9, 5), (std::pair<u64, u64>(5, 9)));
  EXPECT_EQ(
      c.post(Wqe(Opcode::fetch_add).remote(c.target.at(4, 8)).operands(1).data(c.source.at(0, 8))),
      kInvalidRequest);
}

TEST(Reliable, SenderWaitsForAReceive) {
  Connection c;
  ASSERT_EQ(c.post(Wqe(Opcode::write_immediate, 7).remote(c.target.all).data(c.source.all)),
            kPending);
  ASSERT_EQ(c.wait(10s), kPending);
  c.driver.post_receive(c.responder.receives, {});
  ASSERT_EQ(c.wait(100ms), kSuccess);
  EXPECT_EQ(c.driver.poll(c.responder.cq).value().immediate(), 7);
  EXPECT_TRUE(c.driver.is_idle());
}

TEST(Reliable, RetriesRunOut) {
  Connection impatient({.rnr_retry = 0});
  EXPECT_EQ(impatient.post(Wqe(Opcode::send)), kRnrRetriesExceeded);

  Connection orphan;
  orphan.driver.execute_on(MLX5_CMD_OP_DESTROY_QP, orphan.responder.number);
  EXPECT_EQ(orphan.write(orphan.target.all, orphan.source.all), kPending);
  EXPECT_EQ(orphan.wait(2s), kRetriesExceeded);
}

TEST(Reliable, ShortReceiveFailsBothEndsAndFlushesTheRest) {
  Connection c;
  c.driver.post_receive(c.responder.receives, {c.target.at(0, 99)});
  c.driver.post_receive(c.responder.receives, {c.target.all});
  EXPECT_EQ(c.post(Wqe(Opcode::send).data(c.source.at(0, 100))), kInvalidRequest);
  EXPECT_EQ(outcome(c.driver, c.responder), kLocalLength);
  EXPECT_EQ(outcome(c.driver, c.responder), kFlushed);
  EXPECT_EQ(c.post(Wqe(Opcode::nop).unsignaled()), kFlushed);

  c.driver.post_receive(c.responder.receives, {c.target.all});
  c.driver.run(1s);
  EXPECT_EQ(outcome(c.driver, c.responder), kFlushed);
  EXPECT_TRUE(is_zero(c.target.memory));
}

TEST(Reliable, SmallPayloadsGoIntoTheCompletion) {
  Connection c({.scatter_to_cqe = true});
  c.driver.post_receive(c.responder.receives, {c.target.all});
  ASSERT_EQ(c.post(Wqe(Opcode::send).data(c.source.at(0, 32))), kSuccess);
  c.driver.post_send(c.requester, Wqe(Opcode::read).remote(c.source.all).data(c.target.at(0, 32)));
  c.driver.run();
  for (Qp* qp : {&c.responder, &c.requester}) {
    const Cqe cqe = c.driver.poll(qp->cq).value();
    EXPECT_EQ(cqe.bytes[63] & 0x0c, 0x04);
    EXPECT_TRUE(same(ConstBytes(cqe.bytes).first(32), c.source.memory.first(32)));
  }
  EXPECT_TRUE(is_zero(c.target.memory));
}

TEST(Reliable, MalformedEntriesFail) {
  EXPECT_EQ(Connection().post(Wqe(static_cast<Opcode>(0x7f))), kLocalOperation);
  EXPECT_EQ(Connection().post(Wqe(Opcode::write)), kLocalOperation);
  EXPECT_EQ(Connection().post(Wqe(Opcode::send).data({0, 0, 0x80000100})), kLocalOperation);
  EXPECT_EQ(Connection().post(Wqe(Opcode::send).data({0, 0, 0x7fffffff})), kLocalLength);
}

TEST(Keys, RemoteAccessIsChecked) {
  const auto write_with = [](const auto& change) {
    Connection c;
    KeyOptions options{.start = c.target.all.address,
                       .size = kPageSize,
                       .entries = {c.target.all.address | kPresent}};
    Segment to = c.target.at(0, 100);
    u32 key_change = 0;
    change(options, to, key_change);
    to.key = c.driver.create_key(options) ^ key_change;
    const int result = c.write(to, c.source.at(0, 100));
    EXPECT_EQ(is_zero(c.target.memory), result != kSuccess);
    EXPECT_EQ(next_event_type(c.driver), result == kSuccess ? -1 : 0x11);
    return result;
  };
  EXPECT_EQ(write_with([](auto&, auto& to, auto&) { to.address += 3996; }), kSuccess);
  EXPECT_EQ(write_with([](auto&, auto& to, auto&) { to.address += 3997; }), kRemoteAccess);
  EXPECT_EQ(write_with([](auto&, auto& to, auto&) { --to.address; }), kRemoteAccess);
  EXPECT_EQ(write_with([](auto&, auto&, auto& variant) { variant = 1; }), kRemoteAccess);
  EXPECT_EQ(write_with([](auto& key, auto&, auto&) { key.writable = false; }), kRemoteAccess);
  EXPECT_EQ(write_with([](auto& key, auto&, auto&) { key.free = true; }), kRemoteAccess);
  EXPECT_EQ(write_with([](auto& key, auto&, auto&) { key.other_pd = 1; }), kRemoteAccess);
}

TEST(Keys, LocalAccessIsChecked) {
  Connection c;
  EXPECT_EQ(c.write(c.target.all, c.source.at(1, c.source.all.size)), kLocalProtection);
  EXPECT_TRUE(is_zero(c.target.memory));
}

// perftest posts such receives to a UD SRQ.
TEST(Keys, AReceiveMayRunPastItsKeyIfTheMessageDoesNot) {
  constexpr u32 kSize = 1000;
  for (const QpOptions::Type type : {QpOptions::rc, QpOptions::uc, QpOptions::ud}) {
    for (const u32 excess : {0, 1}) {
      Connection c({.type = type});
      const u32 header = type == QpOptions::ud ? 40 : 0;
      const u32 offset = c.target.all.size - header - kSize + excess;
      c.driver.post_receive(c.responder.receives, {c.target.at(offset, 2 * kSize)});
      Wqe send(Opcode::send);
      if (type == QpOptions::ud) send.datagram(1, c.responder.number, kQkey, false);
      c.post(send.data(c.source.at(0, kSize)));

      EXPECT_EQ(outcome(c.driver, c.responder), excess == 0 ? kSuccess : kLocalProtection);
      EXPECT_TRUE(excess == 0 ? same(c.target.memory.last(kSize), c.source.memory.first(kSize))
                              : is_zero(c.target.memory));
    }
  }
}

TEST(Keys, TheRoomForAnAbsentGrhIsNotChecked) {
  for (const bool has_grh : {false, true}) {
    Connection c({.type = QpOptions::ud});
    c.driver.post_receive(c.responder.receives,
                          {{c.target.all.address - 40, c.target.all.key, 140}});
    c.post(Wqe(Opcode::send)
               .datagram(1, c.responder.number, kQkey, has_grh)
               .data(c.source.at(0, 100)));
    EXPECT_EQ(outcome(c.driver, c.responder), has_grh ? kLocalProtection : kSuccess);
  }
}

TEST(Keys, ALongWriteIsCheckedWholeBeforeItsFirstPiece) {
  Connection c({}, {}, 300);
  EXPECT_EQ(c.write(c.target.at(1, 0), c.source.all), kRemoteAccess);
  EXPECT_TRUE(is_zero(c.target.memory));
}

TEST(Keys, WindowJoinsPiecesUntilInvalidated) {
  Connection c;
  const u64 key = c.target.all.key;
  const u32 window = c.driver.create_key({.mode = 2,
                                          .start = 0x5000,
                                          .size = 30,
                                          .entries = {10ULL << 32 | key, c.target.all.address + 100,
                                                      20ULL << 32 | key, c.target.all.address}});
  ASSERT_EQ(c.write({0x5005, window, 0}, c.source.at(0, 25)), kSuccess);
  EXPECT_TRUE(same(c.target.memory.subspan(105, 5), c.source.memory.first(5)));
  EXPECT_TRUE(same(c.target.memory.first(20), c.source.memory.subspan(5, 20)));

  c.driver.post_receive(c.responder.receives, {});
  ASSERT_EQ(c.post(Wqe(Opcode::send_invalidate, window)), kSuccess);
  EXPECT_EQ(c.write({0x5005, window, 0}, c.source.at(0, 25)), kRemoteAccess);
}

TEST(Keys, AKeyThatPointsToItselfIsRefused) {
  Connection c;
  const u32 key = c.driver.create_key({.mode = 3, .entries = {0, 0}});
  ASSERT_EQ(c.driver.set_entries(key, 0, {key, 0}), kSuccess);
  EXPECT_EQ(c.write({0, key, 0}, c.source.at(0, 8)), kRemoteAccess);
}

TEST(Keys, UmrChecksStateAndBounds) {
  Connection c;
  EXPECT_EQ(c.post(Wqe(Opcode::umr, c.target.all.key).umr(kUmrIfFree, 0, {})), kBindError);
  EXPECT_EQ(c.driver.set_entries(c.target.all.key, 8, {kPresent}), kBindError);
}

TEST(Keys, RegisterPageShowsAts) {
  Driver driver;
  const u64 plain = driver.create_key({});
  const u64 with_ats = driver.create_key({.ats = true});
  const u32 root =
      driver.create_key({.mode = 3, .entries = {plain, 0, kNullKey, 0, with_ats, 0}, .ats = true});
  driver.write_register(Register::key_select, root);
  EXPECT_EQ(driver.read_register(Register::key_flags), kKeyInUse | kKeyAts | kKeyIndirect);
  EXPECT_EQ(driver.read_register(Register::key_children), 2);
  EXPECT_EQ(driver.read_register(Register::key_ats_children), 1);
  EXPECT_EQ(driver.count(Counter::ats_keys), 2);
  driver.execute_on(MLX5_CMD_OP_DESTROY_MKEY, root >> 8);
  EXPECT_EQ(driver.read_register(Register::key_flags), 0);
  EXPECT_EQ(driver.count(Counter::ats_keys), 1);
}

TEST(Unreliable, RefusedWriteIsDroppedSilently) {
  Connection c({.type = QpOptions::uc});
  EXPECT_EQ(c.write(c.target.at(1, 0), c.source.all), kSuccess);
  EXPECT_TRUE(is_zero(c.target.memory));
  EXPECT_EQ(c.write(c.target.all, c.source.all), kSuccess);
  EXPECT_TRUE(same(c.target.memory, c.source.memory));
  EXPECT_EQ(c.read(c.target.all, c.source.all), kLocalOperation);
}

TEST(Datagram, NeedsAReceiveAndTheQkey) {
  Connection c({.type = QpOptions::ud});
  const auto send = [&](u32 qkey, u32 size) {
    return c.post(
        Wqe(Opcode::send).datagram(1, c.responder.number, qkey, true).data(c.source.at(0, size)));
  };
  EXPECT_EQ(send(kQkey, 100), kSuccess);
  c.driver.post_receive(c.responder.receives, {c.target.all});
  EXPECT_EQ(send(kQkey + 1, 100), kSuccess);
  EXPECT_EQ(c.driver.count(Counter::dropped_datagrams), 2);

  EXPECT_EQ(send(kQkey, 100), kSuccess);
  EXPECT_EQ(c.driver.poll(c.responder.cq).value().size(), 140);
  EXPECT_EQ(c.target.memory[0], 0x60);
  EXPECT_TRUE(same(c.target.memory.subspan(40, 100), c.source.memory.first(100)));
  EXPECT_EQ(send(kQkey, 4097), kLocalLength);
}

TEST(SharedReceives, FollowTheirLinksAndReportTheLimit) {
  Connection c;
  Ring srq = c.driver.create_srq();
  Qp qp = c.driver.create_qp({.srq = &srq});
  c.driver.connect(qp, 1, qp.number);
  for (u32 i = 0; i < 3; ++i) c.driver.post_receive(srq, {c.target.at(100 * i, 100)}, true);
  std::vector<u8> arm = COMMAND(MODIFY_RMP, modify_rmp_in);
  put(arm, IFC(modify_rmp_in, rmpn), srq.number);
  put(arm, IFC(modify_rmp_in, bitmask.lwm), 1);
  put(arm, IFC(modify_rmp_in, ctx.wq.lwm), 2);
  c.driver.execute(arm);

  for (u32 i = 0; i < 3; ++i) {
    c.driver.post_send(qp, Wqe(Opcode::send).data(c.source.at(100 * i, 100)).unsignaled());
    c.driver.run();
    EXPECT_EQ(c.driver.poll(qp.cq).value().wqe_index(), 3 * i);
    EXPECT_EQ(next_event_type(c.driver), i == 1 ? 0x14 : -1);
  }
  EXPECT_TRUE(same(c.target.memory.first(300), c.source.memory.first(300)));
  c.driver.execute_on(MLX5_CMD_OP_2ERR_QP, qp.number);
  EXPECT_EQ(next_event_type(c.driver), 0x13);
}

TEST(Completions, ArmingGivesOneEvent) {
  Connection c;
  const auto send = [&](const Wqe& wqe) {
    c.driver.post_receive(c.responder.receives, {});
    EXPECT_EQ(c.post(wqe), kSuccess);
    return next_event_type(c.driver);
  };
  c.driver.arm(c.responder.cq, true);
  EXPECT_EQ(send(Wqe(Opcode::send)), -1);
  EXPECT_EQ(send(Wqe(Opcode::send).solicited()), 0);
  EXPECT_EQ(send(Wqe(Opcode::send).solicited()), -1);
  c.driver.arm(c.responder.cq);
  EXPECT_EQ(next_event_type(c.driver), 0) << "completions were waiting";
}

TEST(Completions, OverrunIsReportedAndOverwritesNothing) {
  Connection c({.log_cq_size = 1});
  for (int i = 0; i < 3; ++i) c.driver.post_send(c.requester, Wqe(Opcode::nop));
  c.driver.run();
  EXPECT_EQ(next_event_type(c.driver), 0x04);
  EXPECT_EQ(c.driver.poll(c.requester.cq).value().wqe_index(), 0);
}

TEST(Doorbells, OnlyTheQueuesOwnPageCounts) {
  Connection c;
  c.driver.run();
  c.driver.ring(c.driver.uar() + 1, 0x800, u64{c.requester.number} << 8);
  EXPECT_TRUE(c.driver.is_idle());
  c.driver.ring(c.driver.uar(), 0x800, u64{c.requester.number} << 8);
  EXPECT_FALSE(c.driver.is_idle());
}

}  // namespace
}  // namespace mlx5_model::test
