// SPDX-License-Identifier: GPL-2.0
// Advice that would do harm if it were a little different.
#include "doctor/sources/input.hpp"
#include "samples.hpp"

#include <gtest/gtest.h>

namespace hmm_p2p::doctor {
namespace {

std::string with_ats(const std::string& listing, const std::string& enable) {
  return replaced(
      listing, "[ConnectX-7]\n",
      "[ConnectX-7]\n\t\tATSCtl:\tEnable" + enable + ", Smallest Translation Unit: 00\n");
}

TEST(Acs, StaysOnWhereTranslatedRequestsGoStraight) {
  const std::string listing = replaced(listed_switch('5'), "DirectTrans-", "DirectTrans+");
  const machine facts = parse_input(with_ats(listing, "+"));
  EXPECT_HAS(first_pair(facts).fix, "leave ACS as it is");
  EXPECT_HAS(first_pair(facts).fix, "odp_ats");
  EXPECT_LACKS(report_on(facts), "disable_acs_redir");

  for (const std::string& half : {with_ats(listing, "-"), with_ats(listed_switch('5'), "+")}) {
    EXPECT_HAS(first_pair(parse_input(half)).fix, "disable_acs_redir");
  }
}

TEST(Acs, StaysOnForADeviceThatAGuestHas) {
  const machine facts = parse_input(
      replaced(listed_switch('5'), "[L40S]\n", "[L40S]\n\tKernel driver in use: vfio-pci\n"));
  EXPECT_HAS(first_pair(facts).fix, "leave ACS redirect on");
  EXPECT_LACKS(report_on(facts), "disable_acs_redir");
}

TEST(Acs, StaysOnForANicThatMigratesAnyway) {
  EXPECT_LACKS(report_on(parse_input(replaced(listed_switch('5'), "MT2910 Family [ConnectX-7]",
                                              "MT27500 Family [ConnectX-3]"))),
               "disable_acs_redir");
}

TEST(Acs, OneArgumentNamesThePortsOfEveryPair) {
  const machine facts = parse_input(listed_switch('5') + listed_switch('9'));
  const std::string argument =
      "pci=disable_acs_redir=0000:52:08.0;0000:52:10.0;0000:92:08.0;0000:92:10.0 ";
  EXPECT_HAS(diagnose(facts).pairs.front().fix, argument);
  EXPECT_HAS(diagnose(facts).pairs.back().fix, argument);
  const std::string report = report_on(facts);
  EXPECT_HAS(report, argument);
  EXPECT_EQ(report.find("disable_acs_redir"), report.rfind("disable_acs_redir"));
}

TEST(Acs, IsUnknownWhereNoPortIsShown) {
  const std::string acs_off = "\t\tACSCtl:\tSrcValid- ReqRedir- CmpltRedir- EgressCtrl-\n";
  const std::string far_gpu = listed_device("17:00.0", some_gpu, "\tNUMA node: 0\n");
  const std::string far_nic = listed_device("b1:00.0", some_nic, "\tNUMA node: 1\n" + acs_off);
  const std::string nic_with_port =
      listed_port("b0:02.0", "Intel Corporation Device 347a", "Root", "b1", acs_off) + far_nic;
  for (const std::string& listing :
       {far_gpu + far_nic, far_gpu + nic_with_port,
        listed_device("00:05.0", some_gpu) + listed_device("00:06.0", some_nic)}) {
    EXPECT_TRUE(evidence_on(parse_input(listing), "acs").starts_with("unknown: ")) << listing;
  }
}

TEST(RelaxedOrdering, IsNotToBeForcedOnTheNic) {
  const std::string advice = evidence_on(
      parse_input(replaced(sample("switch-lspci.txt"), "RlxdOrd+", "RlxdOrd-")), "ordering");
  EXPECT_HAS(advice, "PCIe Relaxed Ordering setting");
  EXPECT_HAS(advice, "PCI_WR_ORDERING (mlxconfig) must stay per_mkey");
}

TEST(Iommu, IsASuspectOnlyWhereItTranslatedWhatFailed) {
  machine facts = healthy_machine();
  function_at(facts, "0000:19:08.0").parent.reset();
  EXPECT_LACKS(report_on(probed(facts, outcome::in_place, outcome::in_place)), "iommu=pt");

  facts = probed(facts, outcome::wrong_bytes, outcome::in_place);
  const std::string fix = first_pair(facts).fix;
  EXPECT_HAS(fix, "iommu=pt");
  EXPECT_LT(fix.find("IOMMU faults"), fix.find("iommu=pt"));
  EXPECT_LACKS(fix, "switch");
  EXPECT_LACKS(evidence_on(facts, "iommu"), "ok: ");

  function_at(facts, "0000:1b:00.0").iommu_domain = "identity";
  EXPECT_LACKS(report_on(facts), "iommu=pt");
}

TEST(Coherent, AGpuWithANumaIdNeedsNeitherTheSeriesNorAnAlias) {
  const std::string matrix = sample("topo-matrix.txt");
  const machine facts = parse_input(replaced(matrix, "\t\tN/A", "\t\t4"));
  EXPECT_HAS(first_pair(facts).reason, "coherent, and needs neither the series nor an alias");
  for (const char* wrong : {"migrates", "has the series", "ACS"})
    EXPECT_LACKS(report_on(facts), wrong);
  EXPECT_HAS(report_on(parse_input(snapshot_of(facts))), "coherent");

  EXPECT_LACKS(report_on(parse_input(matrix)), "coherent");
  const diagnosis mixed = diagnose(parse_input(replaced(matrix, "1\t\tN/A", "1\t\t4")));
  EXPECT_LACKS(mixed.pairs.front().reason, "coherent");
  EXPECT_HAS(mixed.pairs.back().reason, "coherent");
}

TEST(Coherent, IsToldInEveryFormat) {
  const std::string gpu_node =
      R"(<object type="NUMANode" subtype="GPUMemory" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" )"
      R"(nodeset="0x00000001" complete_nodeset="0x00000001"><info name="PCIBusID" value="0000:04:00.0"/></object>)";
  std::string hwloc = sample("two-sockets.xml");
  const std::size_t node = hwloc.find("<object type=\"NUMANode");
  hwloc.replace(node, hwloc.find('\n', node) - node, gpu_node);
  for (const std::string& text :
       {hwloc, replaced(listed_switch('5'), "AD102GL [L40S]", "GH100 [GH200 120GB / 480GB]"),
        replaced(sample("nccl.xml"), "<nvlink", "<c2c")}) {
    EXPECT_HAS(first_pair(parse_input(text)).reason, "coherent") << text;
  }
}

TEST(Distance, APairAcrossSocketsIsToldOfTheNearerNic) {
  const machine facts =
      parse_input("GPU0 mlx5_0 mlx4_0 mlx5_1 CPU Affinity\nGPU0 X SYS PIX PHB 0-7\n");
  EXPECT_HAS(evidence_on(facts, "distance"), "crosses sockets");
  EXPECT_HAS(evidence_on(facts, "distance"), "mlx5_1 is nearer (PHB)");
  EXPECT_EQ(first_pair(facts).fix, "use mlx5_1 with this GPU");
  for (const finding& item : diagnose(facts).pairs.back().evidence)
    EXPECT_LACKS(item.text, "sockets");
}

TEST(Link, IsThatOfTheSlotOnACardWithBridgesOfItsOwn) {
  const auto link = [](const std::string& width) {
    return "\t\tLnkCap:\tSpeed 16GT/s, Width x16\n\t\tLnkSta:\tSpeed 16GT/s, Width x" + width +
           "\n";
  };
  const auto card = [&](const std::string& bridge, const std::string& gpu) {
    return parse_input(listed_port("00:01.0", "a root port", "Root", "01", link("4")) +
                       listed_port("01:00.0", bridge, "Upstream", "02", link("4")) +
                       listed_port("02:00.0", bridge, "Downstream", "03", link("16")) +
                       listed_device("03:00.0", "VGA compatible controller: " + gpu, link("16")));
  };
  const std::string radeon = "Advanced Micro Devices, Inc. [AMD/ATI] Navi 21";
  for (const machine& facts :
       {card(radeon + " Port of PCI Express Switch", radeon),
        card("Advanced Micro Devices, Inc. [AMD] Device 14a0", radeon),
        card("Intel Corporation Device 4fa0", "Intel Corporation DG2 [Arc A770]")}) {
    EXPECT_HAS(evidence_on(facts, "link"), "warning: ");
    EXPECT_HAS(evidence_on(facts, "link"), "x4 of x16 at 0000:01:00.0");
  }
  EXPECT_HAS(evidence_on(card("PLX PEX 8747", radeon), "link"), "ok: 16 GT/s x16");
  EXPECT_HAS(evidence_on(parse_input(listed_device(
                             "03:00.0", "VGA compatible controller: " + radeon, link("16"))),
                         "link"),
             "need not be the slot's link");
}

TEST(Permission, IsTheFixWhereverItIsMet) {
  machine unopened = healthy_machine();
  unopened.pairs[0].probes = {
      {probe_memory::odp, "cannot open /dev/kfd: Permission denied", {}, {}}};
  machine unlisted = healthy_machine();
  unlisted.gpus[0].backend.clear();
  unlisted.backend_problems = {"xe: cannot open /dev/dri/renderD128: Operation not permitted"};
  machine no_nic = healthy_machine();
  no_nic.nics[0].odp.reset();
  no_nic.nics[0].problem = "cannot open mlx5_0: Permission denied";
  for (const machine& facts : {unopened, unlisted, no_nic}) {
    EXPECT_HAS(first_pair(facts).reason, "no permission");
    EXPECT_HAS(first_pair(facts).fix, "give this user");
    EXPECT_LACKS(report_on(facts), "built with");
  }
}

}  // namespace
}  // namespace hmm_p2p::doctor
