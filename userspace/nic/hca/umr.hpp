// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "hca/completion.hpp"
#include "hca/memory_key.hpp"

namespace mlx5_model {

class Hca;

// User-mode memory registration: a work request that changes a key's context and its table.
struct Umr {
  u32 key;
  ConstBytes segments;  // what follows the control segment
  Accessor accessor;
  bool privileged;  // the driver's own QP, which may change any domain's keys
};

// Changes nothing if it fails.
[[nodiscard]] Syndrome execute(Hca& hca, const Umr& umr);

}  // namespace mlx5_model
