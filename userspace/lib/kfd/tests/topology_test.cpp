// SPDX-License-Identifier: GPL-2.0
#include "../topology.hpp"

#include "../../tests/scratch_root.hpp"

namespace hmm_p2p::kfd {
namespace {

struct listed_gpu {
  unsigned gfx_version = 110000;
  unsigned capability = 0x0800'a280;
  unsigned location = 0xc300;
};

/// A root directory with a CPU's node and the PCI function 0001:c3:00.0.
class Topology : public test::ScratchRoot {
 protected:
  void SetUp() override {
    ScratchRoot::SetUp();
    put("dev/kfd", "");
    put(node_file(0, "gpu_id"), "0");
    put("sys/bus/pci/devices/0001:c3:00.0/mem_info_vram_total", "17163091968");
    put("sys/bus/pci/devices/0001:c3:00.0/mem_info_vis_vram_total", "268435456");
  }

  static std::string node_file(unsigned number, const std::string& name) {
    return "sys/class/kfd/kfd/topology/nodes/" + std::to_string(number) + "/" + name;
  }

  void add(unsigned number, listed_gpu listed = {}) const {
    using std::to_string;
    put("dev/dri/renderD" + to_string(127 + number), "");
    put(node_file(number, "gpu_id"), to_string(50000 + number));
    put(node_file(number, "properties"),
        "simd_count 192\ngfx_target_version " + to_string(listed.gfx_version) + "\nlocation_id " +
            to_string(listed.location) + "\ndomain 1\ndrm_render_minor " + to_string(127 + number) +
            "\nunique_id 18446744073709551615\ncapability " + to_string(listed.capability));
  }

  [[nodiscard]] node only_node() const {
    const topology found = read_topology(root_);
    EXPECT_EQ(found.nodes.size(), 1U);
    return found.nodes.at(0);
  }

  [[nodiscard]] std::string only_problem() const {
    const topology found = read_topology(root_);
    EXPECT_TRUE(found.nodes.empty());
    EXPECT_EQ(found.problems.size(), 1U);
    return found.problems.at(0);
  }
};

TEST_F(Topology, DescribesARadeon) {
  add(1);
  const node found = only_node();
  EXPECT_EQ(found.id, 50001U);
  EXPECT_EQ(found.render_path, root_ + "/dev/dri/renderD128");
  EXPECT_EQ(found.info.name, "kfd0");
  EXPECT_EQ(found.info.model, "AMD gfx1100");
  EXPECT_EQ(found.info.pci_address, "0001:c3:00.0");
  EXPECT_EQ(found.info.vram_size, 17163091968U);
  EXPECT_EQ(found.info.capabilities,
            (std::set{gpu_capability::system_memory, gpu_capability::dmabuf_export}));
}

TEST_F(Topology, TakesTheAliasFromTheModulesParameter) {
  add(1);
  EXPECT_FALSE(only_node().info.window_size);
  for (const std::string setting : {"Y", "N"}) {
    put("sys/module/amdgpu/parameters/svm_p2p", setting);
    EXPECT_EQ(only_node().info.window_size, 268435456U);
    EXPECT_EQ(only_node().info.has(gpu_capability::peer_alias), setting == "Y");
  }
}

TEST_F(Topology, AKernelWithoutSvmLeavesOnlyDmaBufs) {
  add(1, {.capability = 0xa280});
  put("sys/module/amdgpu/parameters/svm_p2p", "Y");
  EXPECT_EQ(only_node().info.capabilities, std::set{gpu_capability::dmabuf_export});
}

TEST_F(Topology, APartitionHasItsCardsAddress) {
  add(1, {.gfx_version = 90402, .location = 0xc305});
  EXPECT_EQ(only_node().info.pci_address, "0001:c3:00.0");
}

TEST_F(Topology, NumbersGpusInNodeOrderWhetherUsableOrNot) {
  add(10, {.gfx_version = 90010});
  add(2, {.gfx_version = 110501});
  EXPECT_EQ(only_node().info.name, "kfd1");
  EXPECT_EQ(only_node().info.model, "AMD gfx90a");
}

TEST_F(Topology, SaysWhyAGpuIsLeftOut) {
  EXPECT_EQ(only_problem(), "kfd: amdkfd drives no GPU");
  const std::vector<std::pair<listed_gpu, std::string>> cases{
      {{.gfx_version = 80003}, "gfx803 is too old"},
      {{.gfx_version = 120500}, "copy engine of gfx1250"},
      {{.gfx_version = 110003}, "gfx1103 shares its memory"},
      {{.gfx_version = 90402, .capability = 0x1800'0000}, "gfx942 shares its memory"},
      {{.location = 0x100}, "the size of its VRAM"},
  };
  for (const auto& [listed, words] : cases) {
    add(1, listed);
    EXPECT_NE(only_problem().find(words), std::string::npos) << only_problem();
  }
}

TEST_F(Topology, NamesWhatIsMissingOrMalformed) {
  add(1);
  std::filesystem::remove(root_ + "/dev/dri/renderD128");
  EXPECT_TRUE(only_problem().ends_with("renderD128: No such file or directory")) << only_problem();
  put(node_file(1, "properties"), "gfx_target_version many");
  EXPECT_EQ(only_problem(), "kfd0: sysfs does not give its gfx_target_version");
  put(node_file(1, "gpu_id"), "");
  EXPECT_TRUE(only_problem().ends_with("gpu_id: Operation not permitted")) << only_problem();
}

}  // namespace
}  // namespace hmm_p2p::kfd
