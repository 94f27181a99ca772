// SPDX-License-Identifier: GPL-2.0
// The tags of the XML that hwloc and NCCL write, which has no text or entity that matters here.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace hmm_p2p::doctor {

struct xml_element {
  std::string_view name;
  std::size_t depth = 0;  ///< 0 for the outermost
  std::vector<std::pair<std::string_view, std::string_view>> attributes;

  /// Empty if there is no such attribute.
  [[nodiscard]] std::string_view operator[](std::string_view attribute) const;
};

/// From "<`name`" to "</`name`>". Throws if that is cut short, or is there twice.
[[nodiscard]] std::string_view element_within(std::string_view text, std::string_view name);

/// In the order of the text, of which they are views. Throws if the tags do not pair up, or pass a
/// limit of depth or number.
[[nodiscard]] std::vector<xml_element> elements_of(std::string_view xml);

}  // namespace hmm_p2p::doctor
