// SPDX-License-Identifier: GPL-2.0
// Verdicts and advice, in the situations that users of peer-to-peer DMA meet.
#include "doctor/report.hpp"
#include "doctor/sources/input.hpp"
#include "samples.hpp"

#include <gtest/gtest.h>

namespace hmm_p2p::doctor {
namespace {

using directions = std::vector<std::string>;

constexpr std::uint16_t request_and_completion_redirect = 0x0c;

/// The NIC moves to a root port of its own.
machine across_root_ports(std::uint16_t root_port_id) {
  machine facts = healthy_machine();
  function_at(facts, "0000:17:00.0").device = root_port_id;
  function_at(facts, "0000:19:08.0").parent.reset();
  return facts;
}
constexpr std::uint16_t xeon_root_port = 0x2030;
constexpr std::uint16_t desktop_root_port = 0x460d;

TEST(Verdict, DirectNeedsAProbe) {
  EXPECT_EQ(summary(healthy_machine()), "gpu0 mlx5_0 PIX unknown\n");
  EXPECT_EQ(first_pair(healthy_machine()).reason, "still needed: probe");
  const pair_report pair =
      first_pair(probed(healthy_machine(), outcome::in_place, outcome::in_place));
  EXPECT_EQ(pair.result, verdict::direct);
  EXPECT_EQ(pair.fix, "");
}

TEST(Verdict, AWriteLostToAMigrationIsBroken) {
  machine facts = probed(healthy_machine(), outcome::in_place, outcome::in_place);
  facts.pairs.front().probes.front().race = {outcome::wrong_bytes, "3 of 100 writes were lost"};
  const pair_report pair = first_pair(facts);
  EXPECT_EQ(pair.result, verdict::broken);
  EXPECT_EQ(pair.broken_directions, directions{"write"});
  EXPECT_HAS(pair.fix, "dma-buf");
}

TEST(Verdict, AWorkingDmaBufSaysNothingOfOdp) {
  const machine facts =
      probed(healthy_machine(), outcome::in_place, outcome::in_place, probe_memory::dmabuf);
  EXPECT_EQ(first_pair(facts).result, verdict::unknown);
}

TEST(Verdict, AProbeThatCouldNotRunIsNoFault) {
  machine facts = healthy_machine();
  facts.pairs.front().probes = {{probe_memory::odp, "mlx5_0 has no active port", {}, {}}};
  EXPECT_EQ(first_pair(facts).result, verdict::unknown);
  EXPECT_HAS(evidence_on(facts, "probe"), "no active port");
}

/// With odp_p2p off, the first probe migrates, and one that asks has `result`.
machine probed_by_asking(outcome result) {
  machine facts = probed(healthy_machine(), outcome::migrated, outcome::migrated);
  facts = probed(facts, result, result);
  facts.pairs.front().probes.back().asked = true;
  facts.kernel->odp_p2p = false;
  facts.nics[0].odp_p2p = true;
  return facts;
}

TEST(Asking, IsTheFirstFixWhenTheSwitchIsOff) {
  const pair_report pair = first_pair(probed_by_asking(outcome::in_place));
  EXPECT_EQ(pair.result, verdict::migrates);
  EXPECT_HAS(pair.reason, "region that asked was direct");
  EXPECT_TRUE(pair.fix.starts_with("ask for one job: hmm-p2p run --memory as-is")) << pair.fix;
  EXPECT_HAS(pair.fix, "echo Y");
}

TEST(Asking, IsTheOnlyFixOnAKernelWithoutTheSwitch) {
  machine facts = probed_by_asking(outcome::in_place);
  facts.kernel->odp_p2p.reset();
  EXPECT_HAS(first_pair(facts).fix, "as-is");
  EXPECT_LACKS(first_pair(facts).fix, "echo");
}

TEST(Asking, IsNotAdvisedWhereItMigratesToo) {
  machine facts = probed_by_asking(outcome::migrated);
  facts.gpus[0].alias = false;
  EXPECT_EQ(first_pair(facts).reason, "the GPU's driver declares no alias");
}

TEST(Asking, IsWarnedAgainstWhereItLosesData) {
  const pair_report pair = first_pair(probed_by_asking(outcome::wrong_bytes));
  EXPECT_EQ(pair.result, verdict::broken);
  EXPECT_HAS(pair.fix, "let no job ask");
}

TEST(Permission, IsCalledByItsName) {
  machine facts = healthy_machine();
  facts.gpus[0].backend.clear();
  facts.backend_problems = {"testgpu: cannot open /dev/testgpu0: Permission denied"};
  facts.nics[0].odp.reset();
  facts.nics[0].problem = "cannot open mlx5_0: Permission denied";
  EXPECT_HAS(first_pair(facts).fix, "access to the GPU's device file");
  EXPECT_LACKS(evidence_on(facts, "memory"), "CUDA");
  EXPECT_HAS(evidence_on(facts, "odp"), "access to /dev/infiniband");
}

TEST(Verdict, EachBlockerGivesItsOwnFix) {
  const auto expect_fix = [](const char* fix, void (*spoil)(machine&)) {
    machine facts = healthy_machine();
    spoil(facts);
    EXPECT_EQ(first_pair(facts).result, verdict::migrates) << fix;
    EXPECT_HAS(first_pair(facts).fix, fix);
  };
  expect_fix("kernel with the series", [](machine& m) { m.kernel->has_series = false; });
  expect_fix("echo Y >/sys/module/mlx5_ib", [](machine& m) { m.kernel->odp_p2p = false; });
  expect_fix("Kconfig.fragment", [](machine& m) { m.kernel->config["CONFIG_PCI_P2PDMA"] = false; });
  expect_fix("built against the series", [](machine& m) { m.gpus[0].alias = false; });
  expect_fix("ON_DEMAND_PAGING", [](machine& m) { m.nics[0].odp = false; });
  expect_fix("ConnectX-4", [](machine& m) { m.nics[0].mlx5 = false; });
  expect_fix("one PCIe switch", [](machine& m) { m = across_root_ports(desktop_root_port); });
}

TEST(Verdict, AProbeOverrulesTheListOfHostBridges) {
  const machine facts = across_root_ports(desktop_root_port);
  EXPECT_EQ(first_pair(probed(facts, outcome::in_place, outcome::in_place)).result,
            verdict::direct);
}

TEST(Verdict, AGpuWithoutHmmIsToldSoByName) {
  machine facts = healthy_machine();
  facts.gpus[0].hmm = false;
  EXPECT_HAS(evidence_on(facts, "memory"), "lacks system memory (HMM)");
}

TEST(Verdict, AnAmdGpuThatMigratesIsToldOfItsSwitch) {
  machine facts = probed(healthy_machine(), outcome::migrated, outcome::migrated);
  facts.pci.at(facts.gpus[0].pci.value_or(0)).driver = "amdgpu";
  facts.gpus[0].alias.reset();
  EXPECT_HAS(first_pair(facts).fix, "amdgpu.svm_p2p=1");
}

TEST(Verdict, TheKfdBackEndGetsAdviceForAmdgpu) {
  machine facts = healthy_machine();
  facts.gpus[0].backend = "kfd";
  facts.gpus[0].alias = false;
  EXPECT_HAS(first_pair(facts).fix, "amdgpu.svm_p2p=1");
  facts.gpus[0].hmm = false;
  EXPECT_HAS(evidence_on(facts, "memory"), "-> use a kernel with CONFIG_HSA_AMD_SVM");
}

TEST(Route, FollowsTheKernelsRule) {
  constexpr std::uint16_t haswell_host_bridge = 0x2f00;
  EXPECT_HAS(evidence_on(healthy_machine(), "route"), "by bus address");
  EXPECT_HAS(evidence_on(across_root_ports(xeon_root_port), "route"), "ok: through the host");

  machine zen = across_root_ports(desktop_root_port);
  zen.cpu_is_zen = true;
  EXPECT_HAS(evidence_on(zen, "route"), "ok: through the host");

  machine haswell = across_root_ports(haswell_host_bridge);
  EXPECT_HAS(evidence_on(haswell, "route"), "ok: through the host");
  pci_function& second_root = function_at(haswell, "0000:19:08.0");
  second_root.vendor = 0x8086;
  second_root.device = haswell_host_bridge;
  second_root.root_bus = function_at(haswell, "0000:1b:00.0").root_bus = "0000:80";
  EXPECT_HAS(evidence_on(haswell, "route"), "blocker");
}

TEST(LostWrites, NodeAloneDecidesNothing) {
  const machine facts = parse_input("GPU0 mlx5_0 CPU Affinity\nGPU0 X NODE 0-7\nmlx5_0 NODE X\n");
  EXPECT_EQ(summary(facts), "GPU0 mlx5_0 NODE unknown\n");
  EXPECT_EQ(first_pair(facts).reason, "still needed: kernel, alias, odp, route, acs, probe");
}

TEST(LostWrites, AMismatchOnTheGpuIsBroken) {
  const pair_report pair =
      first_pair(probed(healthy_machine(), outcome::wrong_bytes, outcome::in_place));
  EXPECT_EQ(pair.result, verdict::broken);
  EXPECT_EQ(pair.broken_directions, directions{"write"});
  EXPECT_HAS(pair.fix, "echo N >/sys/module/mlx5_ib/parameters/odp_p2p");
}

TEST(LostWrites, MigrationDoesNotHideThem) {
  const machine facts = probed(probed(healthy_machine(), outcome::migrated, outcome::migrated),
                               outcome::wrong_bytes, outcome::in_place, probe_memory::dmabuf);
  EXPECT_EQ(first_pair(facts).result, verdict::broken);
}

TEST(FailedReads, EachDirectionIsJudged) {
  const machine facts = across_root_ports(xeon_root_port);
  const pair_report pair = first_pair(probed(facts, outcome::in_place, outcome::failed));
  EXPECT_EQ(pair.broken_directions, directions{"read"});
  EXPECT_HAS(pair.fix, "one PCIe switch");
  EXPECT_EQ(first_pair(probed(facts, outcome::failed, outcome::failed)).broken_directions,
            (directions{"write", "read"}));
}

TEST(Acs, TheFixNamesOnlyThePortsOnThePathAndItsCost) {
  const std::string fix = first_pair(parse_input(sample("switch-lspci.txt"))).fix;
  EXPECT_HAS(fix, "pci=disable_acs_redir=0000:19:04.0;0000:19:08.0 ");
  EXPECT_HAS(fix, "isolation");
}

TEST(Acs, IsTheFirstSuspectWhenTransfersFailOrMigrate) {
  machine facts = healthy_machine();
  function_at(facts, "0000:19:08.0").acs_control = request_and_completion_redirect;
  EXPECT_HAS(first_pair(probed(facts, outcome::failed, outcome::failed)).fix,
             "pci=disable_acs_redir=0000:19:08.0 ");
  function_at(facts, "0000:17:00.0").device = desktop_root_port;
  EXPECT_EQ(first_pair(facts).result, verdict::migrates);
  EXPECT_HAS(first_pair(facts).fix, "pci=disable_acs_redir=0000:19:08.0 ");
}

TEST(Acs, SourceValidationAloneIsHarmless) {
  const machine facts = parse_input(
      replaced(sample("switch-lspci.txt"), "ReqRedir+ CmpltRedir+", "ReqRedir- CmpltRedir-"));
  EXPECT_HAS(evidence_on(facts, "acs"), "ok: ACS redirect off");
  EXPECT_LACKS(to_text(diagnose(facts)), "disable_acs_redir");
}

TEST(Acs, StaysOnWhereThePathCrossesTheHostBridgeAnyway) {
  machine facts = across_root_ports(xeon_root_port);
  function_at(facts, "0000:17:00.0").acs_control = request_and_completion_redirect;
  EXPECT_HAS(evidence_on(facts, "acs"), "note: ACS request redirect and completion redirect on");
  EXPECT_LACKS(to_text(diagnose(facts)), "disable_acs_redir");
}

TEST(Acs, UnreadableNeverBecomesOff) {
  std::string listing = replaced(sample("switch-lspci.txt"), "ACSC", "");
  listing = replaced(listing, "Capabilities: ", "Capabilities: <access denied> ");
  const machine facts = parse_input(replaced(listing, "] Express", "]"));
  EXPECT_HAS(evidence_on(facts, "acs"), "unknown: ACS unknown: needs root");
  EXPECT_LACKS(evidence_on(facts, "acs"), "off");
  EXPECT_HAS(evidence_on(facts, "route"), "unknown");
}

TEST(Bar, IsComparedWithVramAndWithWhatResizingAllows) {
  machine facts = healthy_machine();
  EXPECT_HAS(evidence_on(facts, "bar"), "ok: the BAR is 16 GiB for 16 GiB");
  pci_function& gpu = function_at(facts, "0000:1a:00.0");
  gpu.bar_size = 256 << 20;
  EXPECT_HAS(evidence_on(facts, "bar"), "warning: the BAR is 256 MiB for 16 GiB of VRAM");
  EXPECT_HAS(evidence_on(facts, "bar"), "Resizable BAR can raise it to 16 GiB");
  gpu.bar_limit = 0;
  EXPECT_HAS(evidence_on(facts, "bar"), "Resizable BAR cannot raise it");
  gpu.bar_limit.reset();
  EXPECT_HAS(evidence_on(facts, "bar"), "whether Resizable BAR could");
}

TEST(VirtualMachine, SendsTheCheckToTheHost) {
  const std::string guest = "GPU0 NIC0 CPU Affinity NUMA Affinity\nGPU0 X PHB 0-7 -1\nNIC0 PHB X\n";
  const std::string devices = "00:01.0 PCI bridge: Red Hat, Inc. QEMU PCIe Root port\n";
  for (const std::string& text : {guest, replaced(guest, "-1", "N/A"), devices}) {
    EXPECT_HAS(evidence_on(parse_input(text), "vm"), "the topology is virtual");
    EXPECT_HAS(evidence_on(parse_input(text), "vm"), "on the host");
  }
  EXPECT_EQ(evidence_on(parse_input(replaced(guest, "-1", "0")), "vm"), "");
}

TEST(RelaxedOrdering, IsReported) {
  const std::string listing = sample("switch-lspci.txt");
  EXPECT_HAS(evidence_on(parse_input(listing), "ordering"), "ok: ");
  EXPECT_HAS(evidence_on(parse_input(replaced(listing, "RlxdOrd+", "RlxdOrd-")), "ordering"),
             "warning: relaxed ordering is off");
}

TEST(Residency, RightBytesFromPagesThatMovedAreNotDirect) {
  EXPECT_EQ(first_pair(probed(healthy_machine(), outcome::in_place, outcome::migrated)).result,
            verdict::migrates);
  EXPECT_EQ(first_pair(probed(healthy_machine(), outcome::migrated, outcome::in_place)).result,
            verdict::migrates);
}

TEST(Link, AnIdleGpusSpeedIsNoFaultButALostLaneIs) {
  const std::string listing = sample("switch-lspci.txt");
  EXPECT_HAS(evidence_on(parse_input(listing), "link"),
             "note: 2.5 GT/s x16, of 8 GT/s x16. Not a fault");
  EXPECT_HAS(evidence_on(parse_input(replaced(listing, "), Width x16", "), Width x4")), "link"),
             "warning: 2.5 GT/s x4");
}

TEST(Iommu, IsNeverTheThingToTurnOff) {
  const machine facts = probed(healthy_machine(), outcome::wrong_bytes, outcome::failed);
  EXPECT_HAS(evidence_on(facts, "iommu"), "ok: its domain is DMA-FQ");
  EXPECT_LACKS(to_text(diagnose(facts)), "iommu=");
}

}  // namespace
}  // namespace hmm_p2p::doctor
