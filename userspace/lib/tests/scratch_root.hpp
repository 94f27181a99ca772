// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace hmm_p2p::test {

/// An empty directory, in which a test lays out /sys and /dev.
class ScratchRoot : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(root_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void put(const std::string& path, const std::string& text) const {
    std::ofstream(place_for(path)) << text << '\n';
  }

  void link(const std::string& path, const std::string& target) const {
    std::filesystem::create_symlink(target, place_for(path));
  }

  std::string root_ = testing::TempDir() + "root-XXXXXX";

 private:
  [[nodiscard]] std::filesystem::path place_for(const std::string& path) const {
    auto whole = std::filesystem::path(root_) / path;
    std::filesystem::create_directories(whole.parent_path());
    return whole;
  }
};

}  // namespace hmm_p2p::test
