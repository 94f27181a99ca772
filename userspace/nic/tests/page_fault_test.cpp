// SPDX-License-Identifier: GPL-2.0
#include <sys/socket.h>

#include "hca/ifc.hpp"
#include "tests/connection.hpp"
#include "tests/fault_event.hpp"

namespace mlx5_model::test {
namespace {

constexpr u64 kAllPages = ~u64{0};

Settings memory_scheme() {
  Settings settings;
  settings.fault_scheme = FaultScheme::memory;
  return settings;
}

TEST(PageFaults, RequesterGoesOnFromTheCommittedBytes) {
  Connection c;
  c.driver.set_present(c.source, 0b0011);
  ASSERT_EQ(c.write(c.target.all, c.source.all), kPending);
  const FaultEvent fault = next_fault(c.driver);
  EXPECT_EQ(fault.subtype(), FaultEvent::wqe);
  EXPECT_EQ(fault.type(), 1);
  EXPECT_EQ(fault.field(57, 3), c.requester.number);
  EXPECT_EQ(fault.committed(), 2 * kPageSize);
  EXPECT_TRUE(c.driver.is_idle());

  c.driver.set_present(c.source, 0b1100);
  c.driver.resume(fault.token());
  ASSERT_EQ(c.wait(), kSuccess);
  EXPECT_TRUE(same(c.target.memory, c.source.memory));
  EXPECT_EQ(c.driver.count(Counter::page_faults), 1);
  EXPECT_EQ(c.driver.count(Counter::payload_to_ram), c.source.all.size);
}

TEST(PageFaults, ResponderReportsTheWholeOperationOnce) {
  Connection c;
  c.driver.set_present(c.source, 0b0001);
  ASSERT_EQ(c.read(c.target.at(0, 9000), c.source.at(96, 0)), kPending);
  ASSERT_EQ(c.wait(5s), kPending);
  const FaultEvent fault = next_fault(c.driver);
  EXPECT_EQ(fault.subtype(), FaultEvent::rdma);
  EXPECT_EQ(fault.type(), 4);
  EXPECT_EQ(fault.committed(), 4000);
  EXPECT_EQ(fault.field(36, 4), c.source.all.key);
  EXPECT_EQ(fault.field(44, 4), 9000);
  EXPECT_EQ(fault.field(48, 8), c.source.all.address + 96);

  c.driver.set_present(c.source, 0b1110);
  c.driver.resume(fault.token());
  ASSERT_EQ(c.wait(), kSuccess);
  EXPECT_TRUE(same(c.target.memory.first(9000), c.source.memory.subspan(96, 9000)));
  EXPECT_EQ(c.driver.count(Counter::page_faults), 1);
}

TEST(PageFaults, ReadOnlyPageFaultsOnlyForAWrite) {
  Connection c;
  c.driver.set_entries(c.source.all.key, 0, {c.source.all.address | 1});
  EXPECT_EQ(c.read(c.target.at(0, 64), c.source.all), kSuccess);
  EXPECT_EQ(c.write(c.source.all, c.target.at(0, 64)), kPending);
  EXPECT_EQ(next_fault(c.driver).type(), 6);
}

TEST(PageFaults, RefusedFaultFailsTheRequest) {
  const auto refuse = [](Opcode opcode, bool at_source) {
    Connection c;
    c.driver.set_present(at_source ? c.source : c.target, 0);
    c.driver.post_receive(c.responder.receives, {c.target.all});
    Wqe wqe(opcode);
    if (opcode == Opcode::write) wqe.remote(c.target.all);
    EXPECT_EQ(c.post(wqe.data(c.source.all)), kPending);
    c.driver.resume(next_fault(c.driver).token(), true);
    EXPECT_EQ(c.driver.count(Counter::failed_page_faults), 1);
    return c.wait();
  };
  EXPECT_EQ(refuse(Opcode::write, true), kLocalProtection);
  EXPECT_EQ(refuse(Opcode::write, false), kRemoteAccess);
  EXPECT_EQ(refuse(Opcode::send, false), kRemoteOperation);
}

TEST(PageFaults, ResumeWithoutThePageFaultsAgain) {
  Connection c;
  c.driver.set_present(c.target, 0);
  ASSERT_EQ(c.write(c.target.all, c.source.all), kPending);
  c.driver.resume(next_fault(c.driver).token());
  EXPECT_EQ(c.wait(), kPending);
  EXPECT_EQ(c.driver.count(Counter::page_faults), 2);
}

TEST(PageFaults, ResumeAfterTheQpHasGoneIsHarmless) {
  Connection c;
  c.driver.set_present(c.source, 0);
  ASSERT_EQ(c.write(c.target.all, c.source.all), kPending);
  c.driver.execute_on(MLX5_CMD_OP_DESTROY_QP, c.requester.number);
  c.driver.resume(next_fault(c.driver).token(), true);
  EXPECT_EQ(c.driver.count(Counter::failed_page_faults), 0);
  EXPECT_EQ(c.driver.count(Counter::rejected_commands), 0);
}

TEST(PageFaults, InvalidationStopsAMessageUnderWay) {
  Connection c({}, {}, 512);
  c.driver.post_send(c.requester, Wqe(Opcode::write).remote(c.target.all).data(c.source.all));
  c.driver.run({}, 1);
  ASSERT_EQ(outcome(c.driver, c.requester), kPending);
  ASSERT_EQ(c.driver.set_entries(c.target.all.key, 504, {0}), kSuccess);
  EXPECT_EQ(c.wait(1s), kPending);
  EXPECT_TRUE(is_zero(c.target.memory.last(8 * kPageSize)));
  EXPECT_EQ(next_fault(c.driver).committed(), 504 * kPageSize);
}

TEST(PageFaults, DatagramIsDroppedAndItsReceiveKept) {
  Connection c({.type = QpOptions::ud});
  Ring srq = c.driver.create_srq();
  Qp receiver = c.driver.create_qp({.type = QpOptions::ud, .srq = &srq});
  c.driver.connect(receiver, 0, 0);
  c.driver.post_receive(srq, {c.target.all}, true);
  c.driver.set_present(c.target, 0b01);
  const Wqe send = Wqe(Opcode::send).datagram(1, receiver.number, kQkey).data(c.source.at(0, 4096));
  EXPECT_EQ(c.post(send), kSuccess);
  EXPECT_EQ(c.post(send), kSuccess);
  EXPECT_EQ(outcome(c.driver, receiver), kPending);
  EXPECT_EQ(c.driver.count(Counter::dropped_datagrams), 2);
  EXPECT_EQ(c.driver.count(Counter::page_faults), 1);

  const FaultEvent fault = next_fault(c.driver);
  EXPECT_EQ(fault.type(), 0);
  EXPECT_EQ(fault.field(57, 3), srq.number);
  c.driver.set_present(c.target, kAllPages);
  c.driver.resume(fault.token());
  EXPECT_EQ(c.post(send), kSuccess);
  EXPECT_EQ(outcome(c.driver, receiver), kSuccess);
  EXPECT_TRUE(same(c.target.memory.subspan(40, 4096), c.source.memory.first(4096)));
}

TEST(PageFaults, ImplicitRegionFaultsUntilItHasAChild) {
  Connection c;
  const u32 root = c.driver.create_key({.mode = 3, .page_shift = 30, .entries = {kNullKey, 0}});
  ASSERT_EQ(c.write({c.target.all.address, root, 0}, c.source.all), kPending);
  const FaultEvent fault = next_fault(c.driver);
  EXPECT_EQ(fault.field(36, 4), root);
  c.driver.set_entries(root, 0, {c.target.all.key, 0});
  c.driver.resume(fault.token());
  EXPECT_EQ(c.wait(), kSuccess);
  EXPECT_TRUE(same(c.target.memory, c.source.memory));
}

TEST(MemoryScheme, NamesThePageAndTheInnermostKey) {
  Connection c({}, memory_scheme());
  const u32 root =
      c.driver.create_key({.mode = 3, .page_shift = 30, .entries = {c.target.all.key, 0}});
  c.driver.set_present(c.target, 0b0001);
  ASSERT_EQ(c.write({c.target.all.address + 5, root, 0}, c.source.at(0, 3 * kPageSize)), kPending);
  const FaultEvent fault = next_fault(c.driver);
  EXPECT_EQ(fault.subtype(), FaultEvent::memory);
  EXPECT_EQ(fault.field(34, 2), 2);
  EXPECT_EQ(fault.field(44, 4), kPageSize);
  EXPECT_EQ(fault.field(48, 4), c.target.all.key);
  EXPECT_EQ(fault.field(52, 8), c.target.all.address + kPageSize);
  c.driver.resume(fault.token(), true);
  EXPECT_EQ(c.wait(), kRemoteAccess);
}

TEST(MemoryScheme, ARefusedFaultOnAnEmptyChildIsFinal) {
  Connection c({}, memory_scheme());
  const Region dying = c.driver.create_region(4, false);
  const u32 root = c.driver.create_key(
      {.mode = 3, .page_shift = 30, .entries = {dying.all.key, dying.all.address}});
  ASSERT_EQ(c.write({0, root, 0}, c.source.all), kPending);
  c.driver.resume(next_fault(c.driver).token(), true);
  EXPECT_EQ(c.wait(), kRemoteAccess);
}

TEST(Injection, ClearsOrInvertsTheWriteFlag) {
  const auto reported = [](Inject injected, bool write) {
    Connection c;
    c.driver.write_register(Register::inject, injected);
    c.driver.set_present(write ? c.target : c.source, 0);
    EXPECT_EQ(write ? c.write(c.target.all, c.source.all) : c.read(c.target.all, c.source.all),
              kPending);
    return next_fault(c.driver).type();
  };
  EXPECT_EQ(reported(kClearWriteFlag, true), 4);
  EXPECT_EQ(reported(kClearWriteFlag, false), 4);
  EXPECT_EQ(reported(kInvertWriteFlag, true), 4);
  EXPECT_EQ(reported(kInvertWriteFlag, false), 6);
}

TEST(Injection, WidensThePrefetchWindowButNotTheDemand) {
  Connection c({}, memory_scheme());
  c.driver.write_register(Register::inject, kWidenPrefetch);
  c.driver.set_present(c.target, 0);
  ASSERT_EQ(c.write(c.target.all, c.source.at(0, 2 * kPageSize)), kPending);
  const FaultEvent fault = next_fault(c.driver);
  EXPECT_EQ(fault.field(34, 2), 1 + kExtraPrefetchPages);
  EXPECT_EQ(fault.field(36, 2), kExtraPrefetchPages);
  EXPECT_EQ(fault.field(44, 4), kPageSize);
  EXPECT_EQ(fault.field(52, 8), c.target.all.address);
}

TEST(Injection, NamesTheOuterKeyAndItsAddress) {
  Connection c({}, memory_scheme());
  c.driver.write_register(Register::inject, kNameOuterKey);
  const u32 root = c.driver.create_key(
      {.mode = 3, .page_shift = 30, .entries = {c.target.all.key, c.target.all.address}});
  c.driver.set_present(c.target, 0b0001);
  ASSERT_EQ(c.write({5, root, 0}, c.source.at(0, 2 * kPageSize)), kPending);
  const FaultEvent fault = next_fault(c.driver);
  EXPECT_EQ(fault.field(48, 4), root);
  EXPECT_EQ(fault.field(52, 8), kPageSize);
}

// Two models on one cable.
class Linked : public testing::Test {
 protected:
  Linked() {
    plug(near, far);
    near.connect(near_qp, 2, far_qp.number);
    far.connect(far_qp, 1, near_qp.number);
    fill_pattern(local.memory);
    exchange();
  }

  static Settings with_lid(u16 lid) {
    Settings settings;
    settings.lid = lid;
    return settings;
  }

  static Port& port_of(Driver& driver) { return driver.card().hca().port; }

  static void plug(Driver& one, Driver& other) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    port_of(one).plug(UniqueFd(ends[0]));
    port_of(other).plug(UniqueFd(ends[1]));
  }

  static void step(Driver& driver) {
    if (port_of(driver).link() != nullptr) port_of(driver).receive_from_link();
    driver.run();
    port_of(driver).flush_link();
  }

  int exchange() {
    for (int round = 0; round < 100; ++round) {
      step(near);
      step(far);
    }
    return outcome(near, near_qp);
  }

  Driver near{with_lid(1)};
  Driver far{with_lid(2)};
  Qp near_qp = near.create_qp();
  Qp far_qp = far.create_qp();
  Region local = near.create_region(200);
  Region remote = far.create_region(200);
};

TEST_F(Linked, SendSurvivesFaultsAtBothEnds) {
  near.set_present(local, ~u64{0b100});
  far.set_present(remote, ~u64{0b010});
  far.post_receive(far_qp.receives, {remote.all});
  near.post_send(near_qp, Wqe(Opcode::send).data(local.all));

  for (const auto& [driver, region] : {std::pair(&far, remote), std::pair(&near, local)}) {
    ASSERT_EQ(exchange(), kPending);
    const u32 token = next_fault(*driver).token();
    driver->set_present(region, kAllPages);
    driver->resume(token);
  }
  ASSERT_EQ(exchange(), kSuccess);
  EXPECT_TRUE(same(remote.memory, local.memory));
  EXPECT_EQ(far.count(Counter::payload_to_ram), local.all.size);
  EXPECT_GT(near.count(Counter::payload_resent), 0);
  EXPECT_EQ(near.count(Counter::payload_from_ram),
            local.all.size + near.count(Counter::payload_resent));
}

TEST_F(Linked, AtomicRunsOnceThoughItsResultFaults) {
  near.post_send(near_qp,
                 Wqe(Opcode::fetch_add).remote(remote.all).operands(1).data(local.at(0, 8)));
  step(near);
  near.set_present(local, 0);
  ASSERT_EQ(exchange(), kPending);
  const u32 token = next_fault(near).token();
  near.set_present(local, kAllPages);
  near.resume(token);
  ASSERT_EQ(exchange(), kSuccess);
  EXPECT_EQ(remote.memory[0], 1);
  EXPECT_TRUE(is_zero(local.memory.first(8)));
}

TEST_F(Linked, ReadDoesNotLandOnAPageThatWentMeanwhile) {
  near.post_send(near_qp, Wqe(Opcode::read).remote(remote.all).data(local.all));
  step(near);
  near.set_present(local, 0b1);
  ASSERT_EQ(exchange(), kPending);
  EXPECT_EQ(next_fault(near).committed(), kPageSize);
  EXPECT_TRUE(is_zero(local.memory.first(kPageSize)));
  EXPECT_NE(local.memory[kPageSize], 0);
  EXPECT_EQ(far.count(Counter::payload_from_ram), kPageSize + near.count(Counter::payload_resent));
}

TEST_F(Linked, DatagramsCross) {
  Qp sender = near.create_qp({.type = QpOptions::ud});
  Qp receiver = far.create_qp({.type = QpOptions::ud});
  near.connect(sender, 0, 0);
  far.connect(receiver, 0, 0);
  far.post_receive(receiver.receives, {remote.all});
  near.post_send(sender,
                 Wqe(Opcode::send).datagram(2, receiver.number, kQkey).data(local.at(0, 99)));
  exchange();
  EXPECT_EQ(get(far.poll(receiver.cq).value().bytes, bytes_at(22, 2)), 1) << "the source's LID";
  EXPECT_TRUE(same(remote.memory.subspan(40, 99), local.memory.first(99)));
}

TEST_F(Linked, LostLinkFailsTheRequestInFlight) {
  near.post_send(near_qp, Wqe(Opcode::write).remote(remote.all).data(local.at(0, 8)));
  step(near);
  ::shutdown(port_of(far).link()->fd(), SHUT_RDWR);
  step(near);
  near.run(2s);
  EXPECT_EQ(outcome(near, near_qp), kRetriesExceeded);
}

TEST_F(Linked, EqualLidsAreRefused) {
  Driver twin;
  plug(near, twin);
  step(twin);
  EXPECT_THROW(step(near), std::runtime_error);
}

}  // namespace
}  // namespace mlx5_model::test
