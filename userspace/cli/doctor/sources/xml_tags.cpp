// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/xml_tags.hpp"

#include "doctor/limits.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

constexpr std::size_t most_elements = 65'536;
constexpr std::size_t deepest_elements = 64;
// The time that hwloc takes is quadratic in each of these two.
constexpr std::size_t most_children = 4096;
constexpr std::size_t most_attributes = 64;
constexpr std::size_t longest_name_in_tag = 256;

[[noreturn]] void reject_xml(std::string_view problem, std::string_view name) {
  throw std::runtime_error("the XML is damaged: " + std::string(problem) + " <" +
                           std::string(name.substr(0, 40)) + ">");
}

/// Takes `text` up to and with `end` off its front, and returns what came before `end`.
std::string_view take_through(std::string_view& text, std::string_view end,
                              std::string_view within) {
  const std::size_t at = text.find(end);
  if (at == std::string_view::npos) reject_xml("it ends within", within);
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at + end.size());
  return taken;
}

std::string_view take_name(std::string_view& text) {
  const std::string_view start = text.substr(0, longest_name_in_tag);
  const std::string_view name =
      start.substr(0, start.find_first_not_of(
                          "abcdefghijklmnopqrstuvwxyz_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ:-."));
  text.remove_prefix(name.size());
  return name;
}

void skip_spaces(std::string_view& text) {
  constexpr std::string_view with_no_break_space = " \t\n\xc2\xa0";
  text.remove_prefix(std::min(text.find_first_not_of(with_no_break_space), text.size()));
}

/// Takes the rest of a start tag. True if the tag also ends the element.
bool take_attributes(std::string_view& text, xml_element& element) {
  for (skip_spaces(text); !text.starts_with('>') && !text.starts_with("/>"); skip_spaces(text)) {
    const std::string_view name = take_name(text);
    skip_spaces(text);
    const bool has_value = !name.empty() && text.starts_with('=');
    if (has_value) text.remove_prefix(1);
    skip_spaces(text);
    if (!has_value || !(text.starts_with('"') || text.starts_with('\''))) {
      reject_xml("an attribute lacks its straight quotes in", element.name);
    }
    const std::string_view quote = text.substr(0, 1);
    text.remove_prefix(1);
    element.attributes.emplace_back(name, take_through(text, quote, element.name));
    require_within(element.attributes.size(), most_attributes, "attributes in one XML element");
  }
  return !take_through(text, ">", element.name).empty();
}

}  // namespace

std::string_view xml_element::operator[](std::string_view attribute) const {
  for (const auto& [key, value] : attributes) {
    if (key == attribute) return value;
  }
  return {};
}

std::string_view element_within(std::string_view text, std::string_view name) {
  const std::string opening = "<" + std::string(name);
  const std::string closing = "</" + std::string(name) + ">";
  const std::size_t start = text.find(opening);
  const std::size_t end = text.find(closing, start);
  if (end == std::string_view::npos) {
    throw std::runtime_error("the XML is cut short: it does not run from " + opening + "> to " +
                             closing);
  }
  if (contains(text.substr(end), opening)) {
    throw std::runtime_error("it holds more than one topology; give one at a time");
  }
  return text.substr(start, end + closing.size() - start);
}

std::vector<xml_element> elements_of(std::string_view xml) {
  struct open_element {
    std::string_view name;
    std::size_t children = 0;
  };
  std::vector<xml_element> elements;
  std::vector<open_element> open;
  for (xml = after(xml, "<"); !xml.empty(); xml = after(xml, "<")) {
    if (xml.starts_with('!') || xml.starts_with('?')) {
      take_through(xml,
                   xml.starts_with("!--")  ? "-->"
                   : xml.starts_with("![") ? "]]>"
                                           : ">",
                   "!--");
    } else if (xml.starts_with('/')) {
      xml.remove_prefix(1);
      const std::string_view name = take_name(xml);
      if (open.empty()) reject_xml("there is one end too many of", name);
      if (open.back().name != name) reject_xml("there is no end to a", open.back().name);
      open.pop_back();
    } else {
      xml_element& element = elements.emplace_back();
      element.name = take_name(xml);
      element.depth = open.size();
      require_within(elements.size(), most_elements, "XML elements");
      require_within(open.size() + 1, deepest_elements, "levels of XML elements");
      if (!open.empty())
        require_within(++open.back().children, most_children, "XML elements directly within one");
      if (!take_attributes(xml, element)) open.push_back({element.name});
    }
  }
  if (!open.empty()) reject_xml("there is no end to a", open.back().name);
  return elements;
}

}  // namespace hmm_p2p::doctor
