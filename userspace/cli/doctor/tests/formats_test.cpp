// SPDX-License-Identifier: GPL-2.0
// What --from reads, and what it refuses.
#include "doctor/report.hpp"
#include "doctor/sources/input.hpp"
#include "doctor/sources/snapshot.hpp"
#include "samples.hpp"

#include <glob.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <array>
#include <iomanip>
#include <sstream>

namespace hmm_p2p::doctor {
namespace {

std::string refusal_by(machine (*read)(const std::string&), const std::string& input) {
  try {
    return "accepted: " + summary(read(input));
  } catch (const std::runtime_error& failure) {
    return failure.what();
  }
}

std::string as_utf16(const std::string& ascii, bool big_endian = false) {
  std::string wide = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : ascii) wide.append({big_endian ? '\0' : c, big_endian ? c : '\0'});
  return wide;
}

TEST(AnyFormat, SurvivesOtherEncodingsAndLineEnds) {
  for (const std::string& text :
       {sample("topo-matrix.txt"), sample("switch-lspci.txt"), sample("two-sockets.xml"),
        sample("nccl.xml"), sample("tree-lspci.txt"), snapshot_of(healthy_machine())}) {
    for (const std::string& variant :
         {replaced(text, "\n", "\r\n"), replaced(text, "\n", "\r"), "\ufeff" + text, as_utf16(text),
          as_utf16(text, true), "\n\n" + text, "$ cat file\n```\n" + text + "```\n"}) {
      EXPECT_EQ(snapshot_of(parse_input(variant)), snapshot_of(parse_input(text)));
    }
  }
}

TEST(AnyFormat, OtherInputIsRefusedWithItsCause) {
  EXPECT_HAS(refusal_of(" \n"), "empty");
  EXPECT_HAS(refusal_of("Dear support,\nit is slow at 10:30.5 or so.\n"), "not a doctor snapshot,");
  EXPECT_HAS(refusal_of(std::string("\177ELF\0", 5)), "binary");
  EXPECT_HAS(refusal_of(std::string("\x1f\x8b\x08\0", 4)), "compressed");
  EXPECT_HAS(refusal_of("-[0000:00]-+-00.0\n"), "lspci -t");
  EXPECT_HAS(refusal_of("00:00.0 \"Host bridge\" \"Intel Corporation\"\n"), "lspci -m");
  EXPECT_HAS(refusal_of("Slot:\t3b:00.0\nClass:\t3D controller\nVendor:\tNVIDIA\n"), "lspci -m");
  EXPECT_HAS(refusal_of("| NVIDIA-SMI 550.1 |\n"), "nvidia-smi's summary");
  EXPECT_HAS(refusal_by(read_input, "/dev/zero"),
             "/dev/zero: it is larger than the limit of 32 MiB");
  EXPECT_HAS(refusal_by(read_input, SAMPLE_DIRECTORY), "Is a directory");
  EXPECT_HAS(refusal_by(read_input, SAMPLE_DIRECTORY "/none"), "No such file");
}

TEST(AnyFormat, ControlCharactersDoNotReachTheTerminal) {
  machine facts = healthy_machine();
  facts.gpus[0].name = facts.kernel->release = "\033]0;title\a";
  EXPECT_LACKS(to_text(diagnose(facts)), "\033");
}

TEST(Matrix, GivesDistancesAndVerbsNames) {
  EXPECT_EQ(summary(parse_input(sample("topo-matrix.txt"))),
            "GPU0 mlx5_2 PIX unknown\nGPU0 mlx5_0 NODE unknown\nGPU0 ibp193s0 SYS unknown\n"
            "GPU1 mlx5_2 SYS unknown\nGPU1 mlx5_0 SYS unknown\nGPU1 ibp193s0 PXB unknown\n");
}

TEST(Matrix, SurvivesPasting) {
  const std::string text = sample("topo-matrix.txt");
  const auto underlined = [&](const std::string& escape) {
    return replaced(replaced(text, "\tGPU0", "\t" + escape + "[4mGPU0"), "ID",
                    "ID" + escape + "[0m");
  };
  for (const std::string& paste :
       {replaced(text, "\t", " "), replaced(text, "\t", "\u00a0 "), replaced(text, "\t", " | "),
        replaced(text, "\t", "\xa0"),
        "Gr\xfc\xdf"
        "e,\n" +
            text,
        replaced(text, "\n", " "), replaced(text, "\tNIC2", "\nNIC2"), replaced(text, "\n", "\n> "),
        underlined("\033"), underlined("^["), underlined(""), "```\n" + text + "```\nThanks\n",
        "GPU0 is slow:\nroot@node:~# nvidia-smi topo -m\n" + text}) {
    EXPECT_EQ(summary(parse_input(paste)), summary(parse_input(text))) << paste;
  }
}

TEST(Matrix, ReadsOldNames) {
  EXPECT_EQ(
      summary(parse_input("\tGPU0\tmlx4_0\tmlx5_0\tCPU Affinity\nGPU0\t X \tPHB\tSOC\t0-9\n")),
      "GPU0 mlx4_0 PHB migrates\nGPU0 mlx5_0 SYS unknown\n");
}

TEST(Matrix, DamageIsRefusedNotGuessedAround) {
  const std::string text = sample("topo-matrix.txt");
  EXPECT_HAS(refusal_of(text.substr(text.find('\n'))), "header line");
  EXPECT_HAS(refusal_of(text.substr(0, text.find("\nGPU1"))),
             "row GPU1 of the nvidia-smi matrix is");
  EXPECT_HAS(refusal_of(replaced(text, "PIX\tNODE\t", "PIX\t")), "'0-15' in column NIC2");
  EXPECT_HAS(refusal_of(replaced(text, "\tNIC1\t", "\t")), "more cells");
  EXPECT_HAS(refusal_of(replaced(text, "NV12", "OK")), "'OK' in column GPU1");
  EXPECT_HAS(refusal_of(text + text), "more than one");
}

TEST(Hwloc, GivesEveryDistanceAndLeavesTheConsoleChipOut) {
  EXPECT_EQ(summary(parse_input(sample("two-sockets.xml"))),
            "0000:04:00.0 mlx5_0 PIX unknown\n0000:04:00.0 mlx4_0 SYS migrates\n"
            "0000:07:00.0 mlx5_0 PXB unknown\n0000:07:00.0 mlx4_0 SYS migrates\n"
            "0000:0a:00.0 mlx5_0 PHB unknown\n0000:0a:00.0 mlx4_0 SYS migrates\n"
            "0000:41:00.0 mlx5_0 NODE unknown\n0000:41:00.0 mlx4_0 SYS migrates\n"
            "0000:81:00.0 mlx5_0 SYS unknown\n0000:81:00.0 mlx4_0 PHB migrates\n");
}

TEST(Hwloc, AnAtiConsoleChipIsNoGpu) {
  EXPECT_EQ(parse_input(replaced(sample("two-sockets.xml"), "1a03:2000", "1002:515e")).gpus.size(),
            5U);
  EXPECT_EQ(parse_input(replaced(sample("two-sockets.xml"), "1a03:2000", "1002:744c")).gpus.size(),
            6U);
}

TEST(Hwloc, TheTreeCountsWhereAddressesRepeat) {
  const std::string text = sample("two-sockets.xml");
  EXPECT_EQ(summary(parse_input(replaced(text, "0000:82:00.0", "0000:04:00.0"))),
            summary(parse_input(text)));
}

TEST(Hwloc, SaysSoWhenThereIsNoNic) {
  std::string text = replaced(sample("two-sockets.xml"), "0207 [15b3", "0200 [8086");
  const diagnosis report =
      diagnose(parse_input(replaced(text, "osdev_type=\"3", "osdev_type=\"2")));
  EXPECT_TRUE(report.pairs.empty());
  EXPECT_EQ(report.message, "no pairs: found 5 GPUs and no RDMA NIC");
}

TEST(Hwloc, DamageIsRefusedWithoutACrash) {
  const std::string text = sample("two-sockets.xml");
  EXPECT_HAS(refusal_of(text.substr(0, text.size() / 2)), "cut short");
  EXPECT_HAS(refusal_of(replaced(text, "complete_", "lost_")), "cannot load");
  EXPECT_HAS(refusal_of(replaced(text, "version=\"2.0\"", "version=\"9.0\"")), "cannot load");
  EXPECT_HAS(refusal_of(text + text), "more than one");
}

TEST(Lspci, SurvivesPasting) {
  const std::string text = sample("switch-lspci.txt");
  EXPECT_EQ(summary(parse_input(text)), "0000:1a:00.0 0000:1b:00.0 PIX unknown\n");
  for (const std::string& paste :
       {replaced(text, "\t", "    "), replaced(text, "\n\t", "\n"), replaced(text, "\n\n", "\n"),
        replaced(text, "\n1", "\n0000:1"), replaced(text, "\n", "\n> "), "$ sudo lspci\n" + text}) {
    EXPECT_EQ(snapshot_of(parse_input(paste)), snapshot_of(parse_input(text))) << paste;
  }
}

TEST(Lspci, WithoutBridgesTheDistanceIsUnknown) {
  for (const char* listing : {"3b:00.0 3D controller: NVIDIA Corporation GA100 (rev a1)\n"
                              "5e:00.0 Ethernet controller: Mellanox Technologies MT2892 Family\n",
                              "3b:00.0 0302: 10de:20b5 (rev a1)\n5e:00.0 0200: 15b3:101d\n"}) {
    EXPECT_EQ(summary(parse_input(listing)), "0000:3b:00.0 0000:5e:00.0 unknown unknown\n");
  }
}

TEST(Lspci, PathsAreReadIfTheyHaveBusNumbers) {
  const std::string text = sample("switch-lspci.txt");
  const std::string above = "\n17:00.0/18:00.0/19:08.0/";
  EXPECT_EQ(snapshot_of(parse_input(replaced(text, "\n1a:00.0", above + "1a:00.0"))),
            snapshot_of(parse_input(text)));
  EXPECT_EQ(summary(parse_input("0001:00:01.0/3b:00.0 0302: 10de:20b5\n"
                                "0002:00:01.0/5e:00.0 0200: 15b3:101d\n")),
            "0001:3b:00.0 0002:5e:00.0 unknown unknown\n");
  EXPECT_HAS(refusal_of(replaced(text, "\n1a:00.0", "\n17:00.0/00.0/08.0/00.0")), "lspci -P");
}

TEST(Lspci, AcsWithoutItsControlLineIsUnknown) {
  const std::string text = sample("switch-lspci.txt");
  EXPECT_HAS(evidence_on(parse_input(replaced(text, "ACSCtl", "")), "acs"), "unknown: ACS unknown");
  const std::string cut = text.substr(0, text.find("\tCapabilities: [f24"));
  EXPECT_HAS(evidence_on(parse_input(cut), "acs"), "unknown: ACS unknown");
}

TEST(Lspci, TwoRunsAreRefused) {
  EXPECT_HAS(refusal_of(sample("switch-lspci.txt") + sample("switch-lspci.txt")), "listed twice");
}

/// A PCI Express function as `lspci -xxxx` prints it, with one extended capability.
std::string hex_dump(bool is_port, std::initializer_list<std::uint32_t> extended,
                     std::size_t bytes) {
  std::array<std::uint32_t, 1024> words{};
  words[0] = is_port ? 0x879610b5 : 0x744c1002;  // IDs
  words[1] = 0x00100000;                         // status: it has capabilities
  words[2] = is_port ? 0x06040000 : 0x03000000;  // class
  words[3] = is_port ? 0x00010000 : 0;           // header type
  words[0x34 / 4] = 0x40;
  words[0x40 / 4] = is_port ? 0x00620010 : 0x00020010;  // a downstream port or an endpoint
  std::ranges::copy(extended, &words[0x100 / 4]);

  std::ostringstream text;
  text << "07:00.0 Unclassified: Device" << std::hex << std::setfill('0');
  for (std::size_t at = 0; at < bytes; ++at) {
    if (at % 16 == 0) text << '\n' << std::setw(2) << at << ':';
    text << ' ' << std::setw(2) << (words.at(at / 4) >> at % 4 * 8 & 0xff);
  }
  return text.str() + "\n";
}

TEST(Lspci, HexShowsAcsOnlyIfItReachesExtendedSpace) {
  const auto acs = [](std::uint32_t control, std::size_t bytes) {
    return hex_dump(true, {0x0001000d, control << 16 | 0x1f}, bytes);
  };
  EXPECT_HAS(evidence_on(parse_input(acs(0x1d, 4096)), "acs"), "completion redirect on at 0000:07");
  EXPECT_HAS(evidence_on(parse_input(acs(0x01, 4096)), "acs"), "ACS redirect off at 0000:07");
  for (const std::string& partial :
       {acs(0x1d, 64), acs(0x1d, 256), replaced(acs(0x1d, 4096), "\n100:", "\n...")}) {
    EXPECT_HAS(evidence_on(parse_input(partial), "acs"), "unknown: ACS unknown");
  }
}

TEST(Lspci, HexShowsResizableBar) {
  const std::string bar =
      evidence_on(parse_input(hex_dump(false, {0x00010015, 0x0003f000, 0x0820}, 4096)), "bar");
  EXPECT_HAS(bar, "the BAR is 256 MiB");
  EXPECT_HAS(bar, "can raise it to 8 GiB");
}

TEST(Snapshot, GivesTheSameReportAgain) {
  for (const machine& facts :
       {probed(healthy_machine(), outcome::wrong_bytes, outcome::migrated),
        parse_input(sample("topo-matrix.txt")), parse_input(sample("two-sockets.xml"))}) {
    EXPECT_EQ(to_text(diagnose(parse_input(snapshot_of(facts)))), to_text(diagnose(facts)));
  }
}

TEST(Snapshot, MayHaveComments) {
  machine facts = healthy_machine();
  facts.gpus[0].model = R"(a "GPU // with /* odd \ marks\)";
  const std::string text = snapshot_of(facts);
  EXPECT_EQ(snapshot_of(parse_input(
                replaced(text, "\"version\"", "// \"node 7\n/* as of\nMay */\"version\""))),
            text);
}

TEST(Snapshot, ThoseOfTheReleaseOpenWhole) {
  const machine lab = parse_input(sample("released/snapshot-lab.json"));
  EXPECT_EQ(
      summary(lab),
      "testgpu0 mlx5_0 PIX direct\ntestgpu1 mlx5_0 PIX direct\ntestgpu2 mlx5_0 PIX migrates\n");
  EXPECT_EQ(summary(parse_input(sample("released/snapshot-matrix.json"))),
            summary(parse_input(sample("topo-matrix.txt"))));

  for (const char* name : {"released/snapshot-lab.json", "released/snapshot-matrix.json"}) {
    const auto released = nlohmann::json::parse(sample(name));
    const auto today = nlohmann::json::parse(snapshot_of(parse_input(sample(name))));
    for (const auto& change : nlohmann::json::diff(released["machine"], today["machine"])) {
      EXPECT_EQ(change["op"], "add") << change;
    }
    for (const auto& change : nlohmann::json::diff(released, today)) {
      EXPECT_NE(change["op"], "remove") << change;
    }
  }
}

TEST(Snapshot, DamageIsRefusedWithItsPlace) {
  const std::string text = snapshot_of(healthy_machine());
  EXPECT_HAS(refusal_of(text.substr(0, 200)), "not valid JSON");
  EXPECT_HAS(refusal_of("{\"pairs\": []}"), "not a doctor snapshot");
  EXPECT_HAS(refusal_of(replaced(text, "\"version\": 1", "\"version\": 2")), "has version 2");
  EXPECT_HAS(refusal_of(replaced(text, "\"parent\": 0", "\"parent\": 1")), "parent refers to");
  EXPECT_HAS(refusal_of(replaced(text, "\"gpu\": 0", "\"gpu\": 7")), "a pair refers to");
  EXPECT_HAS(refusal_of(replaced(text, "\"nic\": 0", "\"nic\": -1")),
             "pairs[0].nic is out of range");
  EXPECT_HAS(refusal_of(replaced(text, "\"present\"", "\"off\"")),
             "pci[0].acs has an unknown value");
  EXPECT_HAS(refusal_of(replaced(text, "\"odp\": true", "\"odp\": []")), "odp has the wrong type");
}

/// Descriptions of real machines are not ours to ship. If HMM_P2P_DOCTOR_SAMPLES names a folder,
/// each .txt, .xml and .json file in it becomes a test.
std::vector<std::string> outside_samples() {
  const char* folder = std::getenv("HMM_P2P_DOCTOR_SAMPLES");
  if (folder == nullptr) return {};
  glob_t found{};
  ::glob((std::string(folder) + "/*.{txt,xml,json}").c_str(), GLOB_BRACE | GLOB_NOCHECK, nullptr,
         &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

class OutsideSample : public testing::TestWithParam<std::string> {};

TEST_P(OutsideSample, IsReadAndSurvivesASnapshot) {
  const machine facts = read_input(GetParam());
  EXPECT_FALSE(facts.pci.empty() && facts.gpus.empty());
  EXPECT_EQ(snapshot_of(parse_input(snapshot_of(facts))), snapshot_of(facts));
}

INSTANTIATE_TEST_SUITE_P(, OutsideSample, testing::ValuesIn(outside_samples()));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OutsideSample);

}  // namespace
}  // namespace hmm_p2p::doctor
