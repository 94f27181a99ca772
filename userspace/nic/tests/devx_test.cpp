// SPDX-License-Identifier: GPL-2.0
#include "hca/ifc.hpp"
#include "tests/connection.hpp"

namespace mlx5_model::test {
namespace {

struct Devx : testing::Test {
  Devx() {
    driver.open_user_context();
    fill_pattern(source.memory);
  }

  // Whether a CQ can be made, with one field of its command changed.
  bool makes_cq_with(Field field, u64 value) {
    driver.tamper = [&](std::vector<u8>& command) {
      if (get(command, bytes_at(0, 2)) == MLX5_CMD_OP_CREATE_CQ) put(command, field, value);
    };
    return driver.create_cq(4).number != 0;
  }

  Driver driver;
  Region source = driver.create_region(1);
  Region target = driver.create_region(1);
};

TEST_F(Devx, QueuesInUmemsCarryAMessageToACyclicSharedQueue) {
  Ring srq = driver.create_srq(false);
  Qp one = driver.create_qp();
  Qp other = driver.create_qp({.srq = &srq});
  driver.connect(one, 1, other.number);
  driver.connect(other, 1, one.number);

  for (u32 i = 0; i < 2; ++i) {
    driver.post_cyclic_shared_receive(srq, target.at(i * 2048, 2048));
    driver.post_send(one, Wqe(Opcode::send).data(source.at(i * 2048, 2048)));
    driver.run();
    EXPECT_EQ(outcome(driver, one), kSuccess);
    EXPECT_EQ(driver.poll(other.cq).value().wqe_index(), i);
  }
  EXPECT_TRUE(same(target.memory, source.memory));
  EXPECT_EQ(driver.count(Counter::rejected_commands), 0);
}

TEST_F(Devx, AUmemOutlivesItsQueues) {
  const Ring cq = driver.create_cq(4);
  EXPECT_EQ(driver.execute_on(MLX5_CMD_OP_DESTROY_UMEM, driver.last_umem()).status,
            CommandStatus::bad_resource_state);
  driver.execute_on(MLX5_CMD_OP_DESTROY_CQ, cq.number);
  EXPECT_EQ(driver.execute_on(MLX5_CMD_OP_DESTROY_UMEM, driver.last_umem()).status,
            CommandStatus::ok);
}

TEST_F(Devx, AQueueMustLieInItsOwnersUmem) {
  EXPECT_TRUE(makes_cq_with(bytes_at(80, 8), 0));
  EXPECT_FALSE(makes_cq_with(bytes_at(80, 8), 3 * kPageSize));
  EXPECT_FALSE(makes_cq_with(bytes_at(80, 8), ~u64{63}));
  EXPECT_FALSE(makes_cq_with(IFC(create_cq_in, cq_context.dbr_addr), 4 * kPageSize));
  EXPECT_FALSE(makes_cq_with(IFC(create_cq_in, uid), 0x7777));
}

TEST_F(Devx, AProcessCannotMakeAKeyOfBusAddresses) {
  driver.tamper = [](std::vector<u8>& command) {
    put(command, IFC(create_mkey_in, mkey_umem_valid), 1);
  };
  static_cast<void>(driver.create_key({.mode = 0}));
  EXPECT_EQ(driver.count(Counter::rejected_commands), 1);
}

TEST(IndirectKeys, FixedPiecesCountFromTheKeysStart) {
  Connection c;
  const u64 shifted = c.target.all.address + 24;
  const u32 key = c.driver.create_key({.mode = 3,
                                       .start = shifted,
                                       .size = c.target.all.size,
                                       .page_shift = 31,
                                       .entries = {c.target.all.key, c.target.all.address}});
  ASSERT_EQ(c.write({shifted, key, 0}, c.source.all), kSuccess);
  EXPECT_TRUE(same(c.target.memory, c.source.memory));
}

TEST(IndirectKeys, InterleavedPiecesTakeTurns) {
  Connection c;
  const Segment& from = c.source.all;
  const u32 key = c.driver.create_key(
      {.mode = 2,
       .size = 15,
       .entries = {u64{5} << 32 | 0x400, u64{3} << 32 | 2, u64{10 << 16 | 3} << 32 | from.key,
                   from.address, u64{2 << 16 | 2} << 32 | from.key, from.address + 100}});
  ASSERT_EQ(c.write(c.target.all, {2, key, 10}), kSuccess);
  const std::array<u8, 10> expected{3, 101, 102, 11, 12, 13, 103, 104, 21, 22};
  EXPECT_TRUE(same(c.target.memory.first(10), expected));
}

}  // namespace
}  // namespace mlx5_model::test
