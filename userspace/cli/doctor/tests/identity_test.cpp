// SPDX-License-Identifier: GPL-2.0
// What the names and IDs of devices settle.
#include "doctor/sources/input.hpp"
#include "samples.hpp"

#include <gtest/gtest.h>

namespace hmm_p2p::doctor {
namespace {

TEST(OtherVendorsNic, MigratesByItsNameOrItsIdInLspci) {
  for (const char* name :
       {"Broadcom Inc. and subsidiaries BCM57414 NetXtreme-E 10Gb/25Gb RDMA Ethernet Controller",
        "Broadcom Inc. and subsidiaries BCM57608 25Gb/50Gb/100Gb/200Gb/400Gb Ethernet",
        "Broadcom Inc. and subsidiaries Device 1760",
        "Intel Corporation Ethernet Controller E810-C for QSFP",
        "Intel Corporation Ethernet Connection X722 for 10GbE SFP+",
        "Amazon.com, Inc. Elastic Fabric Adapter (EFA)",
        "Amazon.com, Inc. Device efa2",
        "QLogic Corp. FastLinQ QL41000 Series 10/25/40/50GbE Controller",
        "Chelsio Communications Inc T62100-CR Unified Wire Ethernet Controller",
        "Huawei Technologies Co., Ltd. HNS GE/10GE/25GE RDMA Network Controller",
        "AMD Pensando Systems DSC Ethernet Controller",
        "Alibaba (China) Co., Ltd. Elastic RDMA Adapter",
        "14e4:1750",
        "8086:159b",
        "1d0f:efa1",
        "1077:8070",
        "1425:6408",
        "19e5:a222",
        "1dd8:1002",
        "1414:00ba"}) {
    const std::string listing =
        listed_device("00:05.0", some_gpu) +
        listed_device("00:06.4", std::string("Ethernet controller: ") + name);
    EXPECT_EQ(summary(parse_input(listing)), "0000:00:05.0 0000:00:06.4 PHB migrates\n") << name;
    const std::string tree =
        std::string("-[0000:00]-+-05.0  NVIDIA Corporation Device 26b9\n           \\-06.4  ") +
        name;
    EXPECT_EQ(summary(parse_input(tree)), "0000:00:05.0 0000:00:06.4 PHB migrates\n") << name;
  }
  EXPECT_HAS(
      summary(parse_input(
          listed_device("00:05.0", some_gpu) +
          listed_device("00:06.0",
                        "Fabric controller: Intel Corporation Omni-Path HFI Silicon 100 Series"))),
      "migrates");
}

TEST(OtherVendorsNic, IsNotEveryEthernetPort) {
  for (const char* name : {"Broadcom Inc. and subsidiaries NetXtreme BCM5720 Gigabit Ethernet PCIe",
                           "Intel Corporation Ethernet Controller X710 for 10GbE SFP+",
                           "Amazon.com, Inc. Elastic Network Adapter (ENA)", "8086:1521"}) {
    EXPECT_TRUE(parse_input(listed_device("00:06.0", std::string("Ethernet controller: ") + name))
                    .nics.empty())
        << name;
  }
}

TEST(OtherVendorsNic, MigratesByItsVerbsName) {
  for (const std::string name : {"bnxt_re0", "irdma1", "rdmap16s27", "efa_0", "hfi1_0", "qedr0",
                                 "cxgb4_0", "hns_2", "ionic_0", "erdma_0", "mana_0", "iwp3s0f0"}) {
    const machine facts = parse_input(replaced(sample("topo-matrix.txt"), "mlx5_2", name));
    EXPECT_HAS(summary(facts), "GPU0 " + name + " PIX migrates\n");
    EXPECT_HAS(summary(parse_input(replaced(sample("released/snapshot-matrix.json"),
                                            "\"mlx5_2\",\n        \"pci\": null,\n        "
                                            "\"problem\": \"\",\n        \"mlx5\": true",
                                            "\"" + name + "\", \"problem\": \"\""))),
               "GPU0 " + name + " PIX migrates\n");
  }
}

TEST(OtherVendorsNic, IsFoundByItsIdInXmlAndInASnapshotThatMissedIt) {
  const std::string hwloc =
      replaced(replaced(sample("two-sockets.xml"), "0207 [15b3:101b]", "0200 [14e4:16d7]"),
               "osdev_type=\"3", "osdev_type=\"2");
  EXPECT_HAS(summary(parse_input(hwloc)), "0000:04:00.0 0000:03:00.0 PIX migrates\n");
  EXPECT_HAS(
      summary(parse_input(replaced(
          sample("nccl.xml"), "0x020700\" vendor=\"0x15b3\" device=\"0x1021\" link_width=\"16\"/",
          "0x020000\" vendor=\"0x8086\" device=\"0x1592\"/"))),
      "0000:a1:00.0 SYS migrates\n");

  machine missed = parse_input(hwloc);
  missed.nics.clear();
  missed.pairs.clear();
  EXPECT_EQ(summary(parse_input(snapshot_of(missed))), summary(parse_input(hwloc)));
}

TEST(VirtualMachine, IsToldByItsEmulatedDevicesAndHidesAcs) {
  for (const char* device : {"0300 [1d0f:1111]", "0680 [8086:7113]", "0300 [1234:1111]"}) {
    EXPECT_HAS(
        evidence_on(parse_input(replaced(sample("two-sockets.xml"), "0300 [1a03:2000]", device)),
                    "vm"),
        "this is a virtual machine")
        << device;
  }
  for (const char* heading : {"VGA compatible controller: Amazon.com, Inc. Device 1111",
                              "Bridge: Intel Corporation 82371AB/EB/MB PIIX4 ACPI"}) {
    const machine facts =
        parse_input(listed_device("00:03.0", heading) + listed_device("00:05.0", some_gpu) +
                    listed_device("00:06.0", some_nic));
    EXPECT_HAS(evidence_on(facts, "vm"), "this is a virtual machine") << heading;
    EXPECT_HAS(evidence_on(facts, "acs"), "unknown: ");
  }
}

TEST(Hwloc, ARuntimesDeviceShowsTheGpusDriver) {
  const auto naming = [](const std::string& name) {
    return parse_input(replaced(
        sample("two-sockets.xml"),
        R"(04:00.0" pci_type="0302 [10de:20b5] [0000:0000] 00" pci_link_speed="0.000000"/>)",
        R"(04:00.0" pci_type="0302 [10de:20b5] [0000:0000] 00"><object type="OSDev" osdev_type="5" name=")" +
            name + "\"/></object>"));
  };
  EXPECT_HAS(evidence_on(naming("cuda0"), "alias"), "nvidia-uvm");
  EXPECT_HAS(evidence_on(naming("rsmi0"), "alias"), "amdgpu.svm_p2p");
}

/// The GPU hangs on root bus 00, and the NIC on `nic_bus`.
std::string verdict_behind(const std::string& host_bridge, const std::string& root_port,
                           const std::string& nic_bus = "80") {
  const std::string first =
      host_bridge.empty() ? "" : listed_device("00:00.0", "Host bridge: " + host_bridge);
  const machine facts = parse_input(
      first + listed_port("00:02.0", root_port, "Root", "01") + listed_device("01:00.0", some_gpu) +
      listed_port(nic_bus + ":03.0", root_port, "Root", "81") + listed_device("81:00.0", some_nic));
  const std::string route = evidence_on(facts, "route");
  return route.substr(0, route.find(':')) + " " + std::string(to_string(first_pair(facts).result));
}

TEST(HostBridge, OneThatTheKernelDoesNotListMigrates) {
  const std::string broadwell = "Intel Corporation Xeon E7 v4/Xeon E5 v4/Xeon E3 v4/Xeon D ";
  const std::string haswell = "Intel Corporation Xeon E7 v3/Xeon E5 v3/Core i7 ";
  EXPECT_EQ(verdict_behind(broadwell + "DMI2", broadwell + "PCI Express Root Port 2"),
            "blocker migrates");
  EXPECT_EQ(verdict_behind("", broadwell + "PCI Express Root Port 2"), "blocker migrates");
  EXPECT_EQ(verdict_behind("8086:6f00", "8086:6f04"), "blocker migrates");
  EXPECT_EQ(verdict_behind("8086:3406", "8086:340a"), "blocker migrates");
  EXPECT_EQ(verdict_behind("", "Ampere Computing, LLC Altra PCI Express Root Port a0"),
            "blocker migrates");
  EXPECT_EQ(verdict_behind(haswell + "DMI2", haswell + "PCI Express Root Port 2"),
            "blocker migrates");
  EXPECT_EQ(verdict_behind(haswell + "DMI2", haswell + "PCI Express Root Port 2", "00"),
            "ok unknown");
}

TEST(HostBridge, OneThatIsListedOrNotShownDoesNot) {
  EXPECT_EQ(verdict_behind("", "Intel Corporation Sky Lake-E PCI Express Root Port A"),
            "ok unknown");
  EXPECT_EQ(verdict_behind("", "Advanced Micro Devices, Inc. [AMD] Genoa/Bergamo GPP Bridge"),
            "ok unknown");
  EXPECT_EQ(verdict_behind("Intel Corporation Device 09a2", "Intel Corporation Device 347a", "00"),
            "ok unknown");
  EXPECT_EQ(verdict_behind("Intel Corporation Device 09a2", "Intel Corporation Device 347a"),
            "unknown unknown");
  EXPECT_EQ(
      verdict_behind("Intel Corporation 440FX - 82441FX PMC", "Red Hat, Inc. QEMU PCIe Root port"),
      "unknown unknown");
}

}  // namespace
}  // namespace hmm_p2p::doctor
