// SPDX-License-Identifier: GPL-2.0
// What the capabilities promise and the commands enforce.
#pragma once

#include "base/bits.hpp"

namespace mlx5_model {

inline constexpr u64 kDeviceBarSize = 32 << 20;
inline constexpr u32 kInterruptVectors = 64;
inline constexpr unsigned kLogMaxEqs = 7;
inline constexpr unsigned kLogMaxEqSize = 22;
inline constexpr unsigned kLogMaxCqs = 16;
inline constexpr unsigned kLogMaxCqSize = 22;
inline constexpr unsigned kLogMaxQps = 16;
inline constexpr unsigned kLogMaxSrqs = 16;
inline constexpr unsigned kLogMaxQueueSize = 15;
inline constexpr unsigned kLogMaxPds = 16;
inline constexpr unsigned kLogMaxKeys = 24;
inline constexpr unsigned kLogMaxKlmEntries = 16;
inline constexpr unsigned kLogMaxMessage = 30;
inline constexpr unsigned kMaxIndirection = 4;
inline constexpr std::size_t kMaxSendWqeSize = 1024;
inline constexpr std::size_t kMaxReceiveWqeSize = 512;
inline constexpr u32 kPortMtu = 4096;
inline constexpr unsigned kLogMaxEthernetObjects = 16;
inline constexpr unsigned kLogMaxFlowRules = 16;
inline constexpr unsigned kLogMaxUserContexts = 15;
inline constexpr unsigned kLogMaxUmems = 20;
inline constexpr unsigned kLogMaxGroups = 10;
inline constexpr u32 kMaxGroupMembers = 64;
inline constexpr u32 kMaxCounterSets = 255;

// Keys with a fixed meaning.
inline constexpr u32 kEndOfScatterListKey = 0x100;
inline constexpr u32 kNullKey = 0x700;

}  // namespace mlx5_model
