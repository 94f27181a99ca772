// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "base/bits.hpp"

namespace mlx5_model {

class Hca;

// The device's side of registers/model_registers.hpp.
class RegisterPage {
 public:
  explicit RegisterPage(Hca& hca) : hca_(hca) {}

  void read(u64 offset, Bytes to) const;
  void write(u64 offset, ConstBytes from);
  // Takes Inject bits.
  void inject(u64 faults);

 private:
  [[nodiscard]] u64 value_at(u64 offset) const;

  Hca& hca_;
  u64 injected_ = 0;
  u32 selected_key_ = 0;
};

}  // namespace mlx5_model
