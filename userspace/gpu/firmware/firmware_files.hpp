// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <filesystem>

namespace amdgpu_model {

/// Writes the files that amdgpu asks for into `directory`/amdgpu. They are headers with no code, so
/// it replaces no file that has other contents: that could be the firmware of a card.
void write_firmware_files(const std::filesystem::path& directory);

}  // namespace amdgpu_model
