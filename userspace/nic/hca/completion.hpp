// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "base/bits.hpp"

namespace mlx5_model {

enum class Syndrome : u8 {
  none = 0x00,
  local_length = 0x01,
  local_operation = 0x02,
  local_protection = 0x04,
  flushed = 0x05,
  memory_window_bind = 0x06,
  bad_response = 0x10,
  remote_invalid_request = 0x12,
  remote_access = 0x13,
  remote_operation = 0x14,
  retries_exceeded = 0x15,
  rnr_retries_exceeded = 0x16,
};

struct Completion {
  enum class Kind : u8 {
    request = 0,
    write_with_immediate = 1,
    send = 2,
    send_with_immediate = 3,
    send_with_invalidate = 4,
    resize = 5,
    request_error = 13,
    receive_error = 14,
  };

  Kind kind = Kind::request;
  Syndrome syndrome = Syndrome::none;
  u8 wqe_opcode = 0;
  u16 wqe_index = 0;
  u32 qpn = 0;
  u32 user_index = 0;
  u32 byte_count = 0;
  u32 immediate = 0;
  u32 source_qpn = 0;
  u16 source_lid = 0;
  u8 service_level = 0;
  bool has_grh = false;
  bool solicited = false;
  ConstBytes payload;  // scatter to CQE: the library copies it to its place with the CPU
};

}  // namespace mlx5_model
