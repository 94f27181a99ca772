// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/job.hpp"

#include <CLI/CLI.hpp>

namespace hmm_p2p::bench::pool {

/// Adds `pool` to `bench`, and returns it. The caller adds the options that fill `devices`.
CLI::App& add_command(CLI::App& bench, const device_choice& devices);

}  // namespace hmm_p2p::bench::pool
