// SPDX-License-Identifier: GPL-2.0
// What people post when they are asked for their topology.
#include "doctor/sources/input.hpp"
#include "samples.hpp"

#include <gtest/gtest.h>

namespace hmm_p2p::doctor {
namespace {

TEST(Matrix, AnyTwoWordsOfTheHeaderMayFuse) {
  const std::string text = sample("topo-matrix.txt");
  const std::string expected = snapshot_of(parse_input(text));
  std::string all_fused = text;
  for (std::size_t at = text.find('\n') + 1; at-- > 1;) {
    if (text[at] != '\t' && text[at] != ' ' && text[at] != '\n') continue;
    EXPECT_EQ(snapshot_of(parse_input(std::string(text).erase(at, 1))), expected) << at;
    all_fused.erase(at, 1);
  }
  EXPECT_EQ(snapshot_of(parse_input(all_fused)), expected);
  EXPECT_EQ(summary(parse_input("GPU0mlx5_0mlx5_10ibp3s0CPU Affinity\nGPU0 X PIX PHB SYS 0-7\n")),
            "GPU0 mlx5_0 PIX unknown\nGPU0 mlx5_10 PHB unknown\nGPU0 ibp3s0 SYS unknown\n");
}

TEST(Matrix, ANameThatOnlyLooksFusedStaysWhole) {
  EXPECT_EQ(summary(parse_input("GPU0 rail1ib0 CPU Affinity\nGPU0 X PIX 0-7\nrail1ib0 PIX X\n")),
            "GPU0 rail1ib0 PIX unknown\n");
}

TEST(Nccl, GivesDistancesAndVerbsNames) {
  const machine facts = parse_input(sample("nccl.xml"));
  EXPECT_EQ(summary(facts),
            "0000:23:00.0 mlx5_4 PIX unknown\n0000:23:00.0 mlx5_5 PXB unknown\n"
            "0000:23:00.0 bnxt_re0 PHB migrates\n0000:23:00.0 0000:a1:00.0 SYS unknown\n");
  EXPECT_EQ(facts.cpu_is_zen, true);
  EXPECT_HAS(evidence_on(facts, "acs"), "unknown: ");
  EXPECT_HAS(evidence_on(facts, "route"), "unknown: ");
  EXPECT_HAS(evidence_on(facts, "alias"), "nvidia-uvm");
  EXPECT_EQ(report_on(parse_input(snapshot_of(facts))), report_on(facts));
}

TEST(Nccl, ACloudsFileHasOnlyClasses) {
  EXPECT_EQ(summary(parse_input(
                "<system version='1'><cpu numaid='0'><pci busid='ffff:ff:01.0' class='0x060400'>"
                "<pci busid='0003:00:00.0' class='0x030200'/><pci busid='0103:00:00.0' "
                "class='0x020700'/></pci></cpu></system>")),
            "0003:00:00.0 0103:00:00.0 PIX unknown\n");
}

TEST(Nccl, DamageIsRefused) {
  const std::string text = sample("nccl.xml");
  EXPECT_HAS(refusal_of(text.substr(0, text.size() / 2)), "cut short");
  EXPECT_HAS(refusal_of(replaced(text, "</gpu>", "")), "no end to a <gpu>");
  EXPECT_HAS(refusal_of(replaced(text, "\"90\"", "\u201c90\u201d")), "straight quotes in <gpu>");
  EXPECT_HAS(refusal_of(text + text), "more than one");
}

constexpr const char* tree_pairs =
    "0000:4d:00.0 0000:4e:00.0 PIX unknown\n0000:4d:00.0 0000:4f:00.0 PHB unknown\n"
    "0000:4d:00.0 0000:cb:00.0 unknown migrates\n";

std::string with_single_spaces(std::string text) {
  while (text.find("  ") != std::string::npos) text = replaced(text, "  ", " ");
  return text;
}

TEST(LspciTree, GivesDistancesWithLinesOrSpacesLost) {
  const std::string text = sample("tree-lspci.txt");
  const std::string audio =
      text.substr(text.find(" |           |                               |"));
  const std::string shortened = replaced(text, audio.substr(0, audio.find('\n')), "...");
  for (const std::string& paste :
       {text, shortened, with_single_spaces(text), replaced(text, "\\-", "-"),
        replaced(text, "-[4d]", "-[0000:4d]"),
        "$ lspci -tv\n" + replaced("\n" + text, "\n", "\n> ")}) {
    EXPECT_EQ(summary(parse_input(paste)), tree_pairs) << paste;
  }
  EXPECT_HAS(evidence_on(parse_input(text), "acs"), "unknown: ");
  EXPECT_HAS(refusal_of(with_single_spaces(shortened)), "has lost lines");
  EXPECT_HAS(refusal_of(text.substr(text.find(" |           +-02.0"))), "has lost lines");
}

TEST(LspciTree, PlacesWhatAPlainListingNames) {
  EXPECT_EQ(
      summary(parse_input("$ lspci\n05:00.0 0302: 10de:26b9\n06:00.0 0207: 15b3:1021\n$ lspci -t\n"
                          "-[0000:00]---01.0-[03-06]----00.0-[04-06]--+-00.0-[05]----00.0\n"
                          "                                           \\-01.0-[06]----00.0\n")),
      "0000:05:00.0 0000:06:00.0 PIX unknown\n");
}

std::string grepped_acs() {
  const std::string on = std::string("\t\tACSCtl:\t") + redirect_on + "\n";
  return "# lspci -vvv | grep ACSCtl\n" + on + repeated(replaced(on, "+", "-"), 3);
}

TEST(AcsLines, AreCountedWithoutTheirPorts) {
  const machine facts = parse_input(grepped_acs());
  EXPECT_HAS(evidence_on(facts, "acs"),
             "1 of 4 ports redirect; the whole listing would show which");
  EXPECT_HAS(diagnose(facts).message, "sudo lspci -vvv");
  EXPECT_HAS(evidence_on(parse_input(snapshot_of(facts)), "acs"), "1 of 4 ports");
}

TEST(AcsLines, AreNotGivenToTheDeviceAboveThem) {
  for (const std::string& before :
       {sample("topo-matrix.txt"),
        listed_device("00:05.0", some_gpu) + listed_device("00:06.0", some_nic)}) {
    const std::string acs = evidence_on(parse_input(before + grepped_acs()), "acs");
    EXPECT_HAS(acs, "1 of 4 ports redirect");
    EXPECT_LACKS(acs, " on at ");
  }
}

TEST(GpuOnlyTool, IsNamedAndAsksForLspci) {
  for (const auto& [tool, text] : std::map<std::string, std::string>{
           {"rocm-smi",
            "====== Hops between two GPUs ======\n     GPU0 GPU1\nGPU0 0    1\nGPU1 1    0\n"},
           {"amd-smi",
            "HOPS TABLE:\n  0000:0c:00.0 0000:22:00.0\n0000:0c:00.0 0 1\n0000:22:00.0 1 0\n"},
           {"xpu-smi",
            "        GPU 0/0 GPU 1/0 CPU Affinity\nGPU 0/0 S XL8 0-23\nGPU 1/0 XL8 S 0-23\n"}}) {
    const std::string message = diagnose(parse_input(snapshot_of(parse_input(text)))).message;
    EXPECT_HAS(message, tool);
    EXPECT_HAS(message, "shows no NIC; give the output of sudo lspci -vvv");

    const machine both = parse_input(text + listed_switch('5'));
    EXPECT_EQ(both.pairs.size(), 1U);
    EXPECT_HAS(evidence_on(both, "file"), "ignored the output of " + tool);
  }
}

constexpr const char* small_matrix =
    "GPU0 NIC0 CPU Affinity\nGPU0 X PIX 0-7\nNIC0 PIX X\nNIC0: mlx5_3\n";

TEST(SeveralTools, AMatrixNamesWhatLspciShows) {
  for (const std::string& text :
       {small_matrix + listed_switch('5'), listed_switch('5') + small_matrix}) {
    const machine facts = parse_input(text);
    EXPECT_EQ(summary(facts), "GPU0 mlx5_3 PIX unknown\n");
    EXPECT_HAS(first_pair(facts).fix, "disable_acs_redir=0000:52:08.0;0000:52:10.0 ");
    EXPECT_EQ(evidence_on(facts, "file"), "");
  }
}

TEST(SeveralTools, WhatIsNotUsedIsNamed) {
  const auto ignored_in = [](const std::string& text) {
    return evidence_on(parse_input(text), "file");
  };
  EXPECT_HAS(ignored_in(small_matrix + listed_switch('5', 2)), "ignored the names of 1 NIC");
  EXPECT_HAS(ignored_in(small_matrix + listed_switch('5') + listed_switch('9')),
             "ignored the nvidia-smi matrix");
  EXPECT_HAS(ignored_in(small_matrix + listed_device("17:00.0", some_gpu)),
             "ignored the devices that lspci lists");
  EXPECT_HAS(ignored_in(small_matrix + repeated(listed_switch('5'), 2)), "listed twice");
  EXPECT_HAS(ignored_in(sample("two-sockets.xml") + listed_switch('5')),
             "ignored the output of lspci");
  EXPECT_HAS(ignored_in(small_matrix + sample("nccl.xml")), "ignored NCCL's topology XML");
  EXPECT_HAS(ignored_in(sample("nccl.xml") + grepped_acs()), "ignored the output of lspci");
}

}  // namespace
}  // namespace hmm_p2p::doctor
