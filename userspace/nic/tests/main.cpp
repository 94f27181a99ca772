// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include "base/log.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  mlx5_model::set_log_level(mlx5_model::LogLevel::silent);
  return RUN_ALL_TESTS();
}
