// SPDX-License-Identifier: GPL-2.0
// What the tests of the data path share.
#pragma once

#include <gtest/gtest.h>

#include "tests/driver.hpp"

namespace mlx5_model::test {

using namespace std::chrono_literals;

// Syndromes, and the lack of a completion.
inline constexpr int kPending = -1;
inline constexpr int kSuccess = 0x00;
inline constexpr int kLocalLength = 0x01;
inline constexpr int kLocalOperation = 0x02;
inline constexpr int kLocalProtection = 0x04;
inline constexpr int kFlushed = 0x05;
inline constexpr int kBindError = 0x06;
inline constexpr int kInvalidRequest = 0x12;
inline constexpr int kRemoteAccess = 0x13;
inline constexpr int kRemoteOperation = 0x14;
inline constexpr int kRetriesExceeded = 0x15;
inline constexpr int kRnrRetriesExceeded = 0x16;

inline void fill_pattern(Bytes bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<u8>(i % 251 + 1);
}

inline bool same(ConstBytes one, ConstBytes other) { return std::ranges::equal(one, other); }

inline bool is_zero(ConstBytes bytes) {
  return std::ranges::all_of(bytes, [](u8 byte) { return byte == 0; });
}

inline int outcome(Driver& driver, Qp& qp) {
  const std::optional<Cqe> cqe = driver.poll(qp.cq);
  return cqe ? static_cast<int>(cqe->syndrome()) : kPending;
}

// Two QPs of one model, a source that holds a pattern, and a zeroed target.
struct Connection {
  explicit Connection(const QpOptions& options = {}, const Settings& settings = {}, u32 pages = 4)
      : driver(settings),
        requester(driver.create_qp(options)),
        responder(driver.create_qp(options)),
        source(driver.create_region(pages)),
        target(driver.create_region(pages)) {
    driver.connect(requester, 1, responder.number, options);
    driver.connect(responder, 1, requester.number, options);
    fill_pattern(source.memory);
  }

  int post(const Wqe& wqe) {
    driver.post_send(requester, wqe);
    return wait();
  }

  int wait(Duration time = {}) {
    driver.run(time);
    return outcome(driver, requester);
  }

  int write(const Segment& to, const Segment& from) {
    return post(Wqe(Opcode::write).remote(to).data(from));
  }

  int read(const Segment& to, const Segment& from) {
    return post(Wqe(Opcode::read).remote(from).data(to));
  }

  Driver driver;
  Qp requester;
  Qp responder;
  Region source;
  Region target;
};

}  // namespace mlx5_model::test
