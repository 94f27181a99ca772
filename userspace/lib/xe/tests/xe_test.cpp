// SPDX-License-Identifier: GPL-2.0
#include "../../tests/scratch_root.hpp"
#include "../batch.hpp"
#include "../render_nodes.hpp"

namespace hmm_p2p::xe {
namespace {

// The layout is that of emit_mem_copy() in the driver's xe_migrate.c.
TEST(XeBatch, HasACopyAndAnEnd) {
  const transfer_request five_bytes{.to = 0x7fff'0000'0001, .from = 0x1'0000'2003, .size = 5};
  EXPECT_EQ(encode_batch(std::vector{five_bytes}),
            (std::vector<std::uint32_t>{0x5680'0008, 4, 0, 0, 0, 0x2003, 1, 1, 0x7fff, 0x3000'0018,
                                        0x0500'0000}));
}

TEST(XeBatch, DividesALongCopy) {
  const transfer_request long_one{.to = 0xffff'c000, .from = 0x1000, .size = 0x8003};
  const std::vector<std::uint32_t> dwords = encode_batch(std::vector{long_one});
  ASSERT_EQ(dwords.size(), 21U);
  EXPECT_EQ(dwords[1], 0x7fffU);
  EXPECT_EQ(std::vector(&dwords[11], &dwords[19]),
            (std::vector<std::uint32_t>{2, 0, 0, 0, 0x9000, 0, 0x4000, 1}));
}

class XeRenderNodes : public test::ScratchRoot {
 protected:
  void add(const std::string& minor, const std::string& address, const std::string& driver) const {
    link("sys/devices/" + address + "/driver", "../../bus/pci/drivers/" + driver);
    link("sys/class/drm/renderD" + minor + "/device", "../../../devices/" + address);
  }
};

TEST_F(XeRenderNodes, AreThoseThatXeDrives) {
  EXPECT_TRUE(find_render_nodes(root_).empty());
  add("128", "0000:00:02.0", "i915");
  add("129", "0000:03:00.0", "xe");
  const std::vector<render_node> found = find_render_nodes(root_);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].name, "xe0");
  EXPECT_EQ(found[0].path, root_ + "/dev/dri/renderD129");
  EXPECT_EQ(found[0].pci_address, "0000:03:00.0");
}

}  // namespace
}  // namespace hmm_p2p::xe
