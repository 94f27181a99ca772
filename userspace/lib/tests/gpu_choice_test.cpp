// SPDX-License-Identifier: GPL-2.0
#include "../src/gpu_backend.hpp"
#include "memcpy_gpu.hpp"
#include "support/failure.hpp"

namespace hmm_p2p::test {
namespace {

std::unique_ptr<gpu> open_fake(const gpu_info& surveyed) {
  return std::make_unique<memcpy_gpu>(surveyed);
}

void list_fake(gpu_survey& found, const char* name, const char* pci_address) {
  found.gpus.emplace_back().name = name;
  found.gpus.back().pci_address = pci_address;
}

constexpr gpu_backend absent_family{
    [](gpu_survey& found) { found.problems.emplace_back("absent: no driver"); }, open_fake};
constexpr gpu_backend card_family{[](gpu_survey& found) {
                                    list_fake(found, "card0", "0000:09:00.0");
                                    list_fake(found, "card1", "0000:0a:00.0");
                                  },
                                  open_fake};
constexpr gpu_backend lab_family{
    [](gpu_survey& found) { list_fake(found, "lab0", "0000:04:00.0"); }, open_fake};

std::string choice_for(const std::string& name) {
  return open_among(std::vector{&absent_family, &card_family, &lab_family}, name)->info().name;
}

TEST(GpuChoice, GoesByOrderNameOrAddress) {
  EXPECT_EQ(choice_for(""), "card0");
  EXPECT_EQ(choice_for("lab0"), "lab0");
  EXPECT_EQ(choice_for("0000:0a:00.0"), "card1");
}

TEST(GpuChoice, AWrongNameListsWhatThereIs) {
  EXPECT_TRUE(fails_with([] { choice_for("card2"); }, ENODEV,
                         "'card2'; absent: no driver; found card0; found card1; found lab0"));
}

TEST(GpuChoice, AForbiddenGpuIsNotCalledAbsent) {
  static constexpr gpu_backend locked_family{
      [](gpu_survey& found) {
        note_unusable(found, "locked0", "locked", error(EACCES, "cannot open /dev/locked0"));
      },
      open_fake};
  const std::vector families{&absent_family, &locked_family};
  for (const char* name : {"", "locked0", "0000:0b:00.0"}) {
    EXPECT_TRUE(
        fails_with([&] { std::ignore = open_among(families, name); }, EACCES, "/dev/locked0"));
  }
  EXPECT_TRUE(
      fails_with([&] { std::ignore = open_among(families, "other0"); }, ENODEV, "'other0'"));
  EXPECT_EQ(open_among(std::vector{&locked_family, &lab_family}, "")->info().name, "lab0");
}

// A guest with a real driver has the test GPUs as well.
TEST(GpuChoice, TheTestGpuComesLast) {
  ASSERT_GT(built_backends().size(), 1U);
  EXPECT_EQ(built_backends().back(), &testgpu_backend);
}

}  // namespace
}  // namespace hmm_p2p::test
