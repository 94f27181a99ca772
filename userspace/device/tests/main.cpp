// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include "device/log.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  pci_model::set_log_level(pci_model::LogLevel::silent);
  return RUN_ALL_TESTS();
}
