// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>
#include <vector>

#include "hca/completion.hpp"
#include "hca/key_table.hpp"
#include "net/packet.hpp"

namespace mlx5_model {

// A copy of one entry of a send queue, and what it asks for.
class SendWqe {
 public:
  static constexpr std::size_t kBlockSize = 64;

  enum class Kind { nothing, transfer, umr };

  SendWqe() = default;
  SendWqe(const SendWqe&) = delete;
  SendWqe& operator=(const SendWqe&) = delete;

  // Where the queue puts each block. The first says how many there are.
  [[nodiscard]] Bytes block(u32 index) {
    return Bytes(raw_).subspan(index * kBlockSize, kBlockSize);
  }
  [[nodiscard]] u32 block_count() const;

  [[nodiscard]] u8 opcode() const;
  [[nodiscard]] bool is_signaled() const;

  // Fills in what follows. `request` gets all that does not depend on the QP or on progress.
  [[nodiscard]] Syndrome parse(Service service);

  Kind kind = Kind::nothing;
  Request request;
  std::vector<Segment> segments;
  Bytes umr;  // what follows the control segment

 private:
  [[nodiscard]] bool decode_opcode();
  [[nodiscard]] bool parse_address_vector(Bytes& rest);
  [[nodiscard]] bool parse_remote_segments(Bytes& rest);
  [[nodiscard]] Syndrome parse_data(Bytes rest);

  std::array<u8, kMaxSendWqeSize> raw_{};
};

// A data segment that points to memory, as send and receive entries have them.
inline constexpr std::size_t kSegmentSize = 16;
[[nodiscard]] Segment parse_pointer(ConstBytes segment);

}  // namespace mlx5_model
