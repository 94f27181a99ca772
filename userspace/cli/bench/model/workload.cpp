// SPDX-License-Identifier: GPL-2.0
#include "bench/model/workload.hpp"

#include <stdexcept>

namespace hmm_p2p::bench {
namespace {

constexpr std::array mode_names{"odp-p2p", "odp-migrate", "dmabuf", "host", "staged"};
constexpr std::array operation_names{"write_bw", "read_bw", "send_bw", "read_lat"};

std::string staged_name(operation op) {
  return std::string("staged_") + operation_names.at(static_cast<std::size_t>(op));
}

template <typename Choices>
[[noreturn]] void reject(std::string_view text, const char* kind, const Choices& choices) {
  std::string message = "'" + std::string(text) + "' is not a " + kind + ": choose from";
  for (const auto choice : choices) message += " " + to_string(choice);
  throw std::invalid_argument(message);
}

}  // namespace

std::string to_string(memory_mode mode) { return mode_names.at(static_cast<std::size_t>(mode)); }

std::string to_string(operation op) {
  return std::string("ib_") + operation_names.at(static_cast<std::size_t>(op));
}

memory_mode parse_mode(std::string_view text) {
  for (const memory_mode mode : all_modes) {
    if (text == to_string(mode)) return mode;
  }
  reject(text, "mode", all_modes);
}

operation parse_operation(std::string_view text) {
  for (const operation op : all_operations) {
    if (text == to_string(op) || text == staged_name(op)) return op;
  }
  reject(text, "tool", all_operations);
}

std::string workload::tool() const {
  return mode == memory_mode::staged ? staged_name(op) : bench::to_string(op);
}

std::string workload::to_string() const {
  return tool() + " " + size_text(bytes) + " -t " + std::to_string(depth) + " " +
         bench::to_string(mode) + (uses_gpu() ? " touch " + touch_name() : "");
}

bool workload::compares_with(const workload& other) const {
  return its_transfer() == other.its_transfer() &&
         (touch == other.touch || !uses_gpu() || !other.uses_gpu());
}

std::string touch_text(run::touch_rate rate) {
  if (rate == run::touch_once) return "GPU touching once";
  if (rate == run::touch_infinite) return "GPU touching throughout";
  return "GPU touching " + rate.to_string() + " times a second";
}

}  // namespace hmm_p2p::bench
