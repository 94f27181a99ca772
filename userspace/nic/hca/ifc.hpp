// SPDX-License-Identifier: GPL-2.0
// Command and context layouts, from the kernel's mlx5_ifc.h. It describes each field as an array
// with one element for each bit, so offsetof() and sizeof() give a field's place in bits.
#pragma once

#include <cstddef>

#include "base/bits.hpp"

namespace mlx5_model {

#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define DECLARE_FLEX_ARRAY(type, name) type name[0]
#include <mlx5_ifc.h>
#undef BIT
#undef BIT_ULL
#undef DECLARE_FLEX_ARRAY

#define IFC(type, field)                                        \
  (::mlx5_model::Field{offsetof(mlx5_ifc_##type##_bits, field), \
                       sizeof(static_cast<mlx5_ifc_##type##_bits*>(nullptr)->field)})

#define IFC_BYTES(type) (sizeof(mlx5_ifc_##type##_bits) / 8)

}  // namespace mlx5_model
