// SPDX-License-Identifier: GPL-2.0
#include "hca/ifc.hpp"
#include "tests/connection.hpp"

namespace mlx5_model::test {
namespace {

constexpr Gid kBroadcast{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 0,    0,
                         0,    0,    0,    0,    0xff, 0xff, 0xff, 0xff};

struct Administrator : testing::Test {
  Administrator() { driver.connect(qp, 0, 0); }

  // The answer. Records start at byte 56.
  Bytes ask(u8 method, u16 attribute, std::initializer_list<std::pair<std::size_t, Gid>> gids) {
    std::array<u8, 256> mad{1, 3, 2, method};
    put(mad, bytes_at(8, 8), 0x1234);
    put(mad, bytes_at(16, 2), attribute);
    for (const auto& [offset, gid] : gids) copy_bytes(tail(mad, 56 + offset), gid);
    driver.post_receive(qp.receives, {inbox.all});
    driver.post_send(qp, Wqe(Opcode::send).unsignaled().datagram(1, 1, kQkey).inline_data(mad));
    driver.run();
    const Cqe cqe = driver.poll(qp.cq).value();
    EXPECT_EQ(get(cqe.bytes, bytes_at(25, 3)), 1) << "the source QP";
    EXPECT_EQ(cqe.immediate(), 0xffff) << "the P_Key";
    const Bytes answer = inbox.memory.subspan(40, 256);
    EXPECT_EQ(get<u64>(answer, bytes_at(8, 8)), 0x1234);
    return answer;
  }

  static Settings with_lid_7() {
    Settings settings;
    settings.lid = 7;
    return settings;
  }

  Driver driver{with_lid_7()};
  Qp qp = driver.create_qp({.type = QpOptions::general_services});
  Region inbox = driver.create_region(1);
  Gid own = driver.card().hca().port.gid();
};

TEST_F(Administrator, GivesAPathToAPortThatIsThere) {
  Bytes answer = ask(0x01, 0x35, {{8, own}, {24, own}});
  EXPECT_EQ(answer[3], 0x81);
  EXPECT_EQ(get(answer, bytes_at(4, 2)), 0);
  EXPECT_EQ(get(answer, bytes_at(56 + 40, 2)), 7);

  Gid absent = own;
  absent.back() = 9;
  EXPECT_EQ(get(ask(0x01, 0x35, {{8, absent}, {24, own}}), bytes_at(4, 2)), 0x0300);
}

TEST_F(Administrator, LetsAPortJoinAndLeaveAGroup) {
  Bytes answer = ask(0x02, 0x38, {{0, kBroadcast}});
  EXPECT_EQ(answer[3], 0x81);
  EXPECT_EQ(get(answer, bytes_at(56 + 32, 4)), 0x0b1b);
  EXPECT_GE(get(answer, bytes_at(56 + 36, 2)), 0xc000);
  EXPECT_EQ(ask(0x15, 0x38, {{0, kBroadcast}})[3], 0x95);
  EXPECT_EQ(get(ask(0x02, 0x38, {{0, own}}), bytes_at(4, 2)), 0x0200);
}

TEST_F(Administrator, RefusesWhatItDoesNotKnow) {
  EXPECT_EQ(get(ask(0x01, 0x11, {}), bytes_at(4, 2)), 0x000c);
}

TEST(Multicast, ReachesEachMemberButASenderThatBlocksItsOwn) {
  Driver driver;
  const Region memory = driver.create_region(1);
  std::array qps{driver.create_qp({.type = QpOptions::ud, .blocks_own_multicast = true}),
                 driver.create_qp({.type = QpOptions::ud}),
                 driver.create_qp({.type = QpOptions::ud}),
                 driver.create_qp({.type = QpOptions::ud})};
  for (Qp& qp : qps) {
    driver.connect(qp, 0, 0);
    driver.post_receive(qp.receives, {memory.all});
    EXPECT_EQ(driver.change_group(MLX5_CMD_OP_ATTACH_TO_MCG, qp.number, kBroadcast).status,
              CommandStatus::ok);
  }
  driver.change_group(MLX5_CMD_OP_DETACH_FROM_MCG, qps[3].number, kBroadcast);

  driver.post_send(qps[0], Wqe(Opcode::send).unsignaled().multicast(kBroadcast, kQkey));
  driver.run();

  EXPECT_EQ(outcome(driver, qps[0]), kPending);
  EXPECT_EQ(outcome(driver, qps[1]), kSuccess);
  EXPECT_EQ(outcome(driver, qps[2]), kSuccess);
  EXPECT_EQ(outcome(driver, qps[3]), kPending);
}

}  // namespace
}  // namespace mlx5_model::test
