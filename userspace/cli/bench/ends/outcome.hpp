// SPDX-License-Identifier: GPL-2.0
// The ways in which a run can fail. Whether it is repeated depends on these, never on a message.
#pragma once

#include <stdexcept>

namespace hmm_p2p::bench {

/// The program had started, and then gave up with an error status or outlasted our patience.
struct aborted_run : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// No further run can succeed.
struct fatal_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace hmm_p2p::bench
