// SPDX-License-Identifier: GPL-2.0
// Which memory keys get address translation services, as the NIC model sees them.
#include "fixture.hpp"
#include "support/failure.hpp"

#include <model_registers.hpp>

namespace hmm_p2p::test {
namespace {

constexpr const char* ats_switch = "/sys/module/mlx5_ib/parameters/odp_ats";
constexpr unsigned strictly_ordered = test_access & ~IBV_ACCESS_RELAXED_ORDERING;

class Ats : public VerbsTestWith<region_kind> {
 protected:
  /// Of an implicit region only the children hold addresses, and so only they may have ATS.
  void expect_ats(const memory_region& region, byte_span covered, bool wanted) {
    region.prefetch(covered);
    const mlx5_model::KeyInfo key = registers_.key(region.get()->lkey);
    ASSERT_NE(key.flags & mlx5_model::kKeyInUse, 0U);
    const bool implicit = GetParam() == region_kind::implicit_odp;
    EXPECT_EQ((key.flags & mlx5_model::kKeyAts) != 0, wanted && !implicit);
    EXPECT_EQ(key.children, implicit ? 1U : 0U);
    EXPECT_EQ(key.ats_children, wanted ? key.children : 0);
  }

  void expect_new_region_has_ats(bool wanted, unsigned access = test_access) {
    const buffer memory = allocate_system(page);
    expect_ats(register_odp(adapter_->pd, GetParam(), memory.bytes(), access), memory.bytes(),
               wanted);
  }

 private:
  mlx5_model::ModelRegisters registers_ = mlx5_model::ModelRegisters::open(lab_nic).value();
};

TEST_P(Ats, NeedsBothSwitchesAndRelaxedOrdering) {
  expect_new_region_has_ats(false);

  const scoped_setting ats(ats_switch, "Y");
  expect_new_region_has_ats(true);
  expect_new_region_has_ats(false, strictly_ordered);

  const odp_p2p_guard off(false);
  expect_new_region_has_ats(false);
}

TEST_P(Ats, IsSettledAtRegistration) {
  registered_buffer memory = [&] {
    const scoped_setting ats(ats_switch, "Y");
    return empty_buffer(page, GetParam());
  }();

  expect_ats(*memory.region, memory.bytes(), true);
}

TEST_P(Ats, NeverOutlastsRelaxedOrdering) {
  const scoped_setting ats(ats_switch, "Y");
  registered_buffer memory = empty_buffer(page, GetParam());
  const auto reregister = [&] {
    memory.region->reregister(strictly_ordered | IBV_ACCESS_ON_DEMAND);
  };

  // Re-registration builds an implicit region anew, and changes an explicit one in place.
  if (GetParam() == region_kind::implicit_odp) {
    reregister();
    expect_ats(*memory.region, memory.bytes(), false);
  } else {
    EXPECT_TRUE(fails_with(reregister, EOPNOTSUPP, "re-register"));
  }
}

// The NIC would ask the IOMMU to translate a bus address, for which it has no mapping.
TEST_P(Ats, RefusesABusAddressBehindAnIommu) {
  const scoped_setting ats(ats_switch, "Y");
  registered_buffer source = pinned_buffer(4 * page);
  registered_buffer target = gpu_buffer(4 * page, GetParam());
  const bool direct = has_route() && !route_bypasses_an_iommu();

  const activity seen = transfer(operation::write, source.all(), target.all());

  EXPECT_EQ(seen.nic.payload_to_peer, direct ? 4 * page : 0);
  EXPECT_EQ(residency_of(target.bytes()),
            direct ? all_on_gpu(target.bytes()) : all_in_ram(target.bytes()));
  EXPECT_EQ(region_statistic(*target.region, "migrated_no_route"), direct ? 0U : 4U);
  expect_right_bytes(target);
}

INSTANTIATE_TEST_SUITE_P(, Ats, each_region_kind, testing::PrintToStringParamName());

}  // namespace
}  // namespace hmm_p2p::test
