// SPDX-License-Identifier: GPL-2.0
#include "hca/ifc.hpp"
#include "tests/connection.hpp"

namespace mlx5_model::test {
namespace {

TEST(Commands, UnknownOpcodeIsRejected) {
  Driver driver;
  EXPECT_EQ(driver.execute(COMMAND(ALLOC_XRCD, alloc_xrcd_in)).status, CommandStatus::bad_opcode);
  EXPECT_EQ(driver.execute(COMMAND(CREATE_TIR, create_tir_in)).status, CommandStatus::bad_opcode);
  EXPECT_EQ(driver.count(Counter::rejected_commands), 2);
}

TEST(Commands, ShortInputIsRejected) {
  Driver driver;
  EXPECT_EQ(driver.execute(COMMAND(CREATE_QP, nop_in)).status, CommandStatus::bad_input_length);
  EXPECT_EQ(driver.execute(COMMAND(CREATE_EQ, create_eq_in)).status,
            CommandStatus::bad_input_length)
      << "it lists no pages";
  const Reply stub = driver.execute(new_command(MLX5_CMD_OP_NOP, 4));
  EXPECT_TRUE(stub.returned);
  EXPECT_EQ(stub.delivery, 7);
}

TEST(Commands, ObjectsInUseCannotGo) {
  Driver driver;
  const Qp qp = driver.create_qp();
  EXPECT_EQ(driver.execute_on(MLX5_CMD_OP_DESTROY_CQ, qp.cq.number).status,
            CommandStatus::bad_resource_state);
  EXPECT_EQ(driver.execute_on(MLX5_CMD_OP_DESTROY_QP, qp.number).status, CommandStatus::ok);
  EXPECT_EQ(driver.execute_on(MLX5_CMD_OP_DESTROY_CQ, qp.cq.number).status, CommandStatus::ok);
  EXPECT_EQ(driver.execute_on(MLX5_CMD_OP_DESTROY_CQ, qp.cq.number).status,
            CommandStatus::bad_resource);
}

TEST(Commands, TransitionNeedsItsState) {
  Driver driver;
  const Qp qp = driver.create_qp();
  std::vector<u8> command = COMMAND(RTR2RTS_QP, rtr2rts_qp_in);
  put(command, IFC(rtr2rts_qp_in, qpn), qp.number);
  EXPECT_EQ(driver.execute(command).status, CommandStatus::bad_qp_state);

  driver.connect(qp, 7, 99);
  const Reply query = driver.execute_on(MLX5_CMD_OP_QUERY_QP, qp.number, IFC_BYTES(query_qp_out));
  EXPECT_EQ(get(query.out, IFC(query_qp_out, qpc.state)), 3);
  EXPECT_EQ(get(query.out, IFC(query_qp_out, qpc.remote_qpn)), 99);
  EXPECT_EQ(get(query.out, IFC(query_qp_out, qpc.rwe)), 1) << "set at INIT, zero in later commands";
}

TEST(Commands, CapabilitiesSpanMailboxes) {
  Settings settings;
  settings.fault_scheme = FaultScheme::memory;
  Driver driver(settings);
  const auto page = [&](u32 number) {
    std::vector<u8> command = COMMAND(QUERY_HCA_CAP, query_hca_cap_in);
    put(command, IFC(query_hca_cap_in, op_mod), number << 1);
    return driver.execute(command, IFC_BYTES(query_hca_cap_out)).out;
  };
  EXPECT_EQ(get(page(0), IFC(query_hca_cap_out, capability.cmd_hca_cap.ats)), 1);
  EXPECT_EQ(get(page(0), IFC(query_hca_cap_out, capability.cmd_hca_cap.xrc)), 0);
  EXPECT_EQ(get(page(2), IFC(query_hca_cap_out, capability.odp_cap.mem_page_fault)), 1);
}

TEST(Commands, ResetDestroysEverything) {
  Connection c;
  c.driver.card().reset();
  EXPECT_EQ(c.driver.count(Counter::keys), 0);
  EXPECT_EQ(c.driver.execute_on(MLX5_CMD_OP_DESTROY_QP, c.requester.number).status,
            CommandStatus::bad_resource);
}

TEST(Events, WaitForRoomInTheQueue) {
  constexpr int kMoreThanFit = 100;
  Connection c;
  c.driver.post_send(c.requester, Wqe(Opcode::nop));
  c.driver.run();
  for (int i = 0; i < kMoreThanFit; ++i) c.driver.arm(c.requester.cq);
  int events = 0;
  while (c.driver.next_event()) ++events;
  EXPECT_EQ(events, kMoreThanFit);
}

}  // namespace
}  // namespace mlx5_model::test
