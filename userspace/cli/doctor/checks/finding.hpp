// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hmm_p2p::doctor {

enum class status {
  ok,
  note,
  unknown,  ///< the advice says how to learn the fact
  warning,
  blocker,  ///< pages migrate because of this
  fault,    ///< data does not arrive
};

[[nodiscard]] std::string_view to_string(status level);

struct finding {
  std::string topic;
  status level = status::ok;
  std::string text;
  std::string advice{};
};

using findings = std::vector<finding>;

inline void append(findings& all, const findings& more) {
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace hmm_p2p::doctor
