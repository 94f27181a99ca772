// SPDX-License-Identifier: GPL-2.0
#include "support/json_input.hpp"

#include "support/text.hpp"

#include <nlohmann/json.hpp>

namespace hmm_p2p::inline support {
namespace {

/// Builds nothing, and throws at the first thing that is wrong.
class limit_checker final : public nlohmann::json_sax<nlohmann::ordered_json> {
 public:
  bool null() override { return value(); }
  bool boolean(bool) override { return value(); }
  bool number_integer(number_integer_t) override { return value(); }
  bool number_unsigned(number_unsigned_t) override { return value(); }
  bool number_float(number_float_t, const string_t&) override { return value(); }
  bool string(string_t&) override { return value(); }
  bool binary(binary_t&) override { return value(); }
  bool start_object(std::size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool start_array(std::size_t) override { return enter(); }
  bool end_array() override { return leave(); }
  bool key(string_t&) override {
    return within(++keys_.back(), most_json_keys, "keys in one object");
  }
  bool parse_error(std::size_t, const std::string&,
                   const nlohmann::detail::exception& problem) override {
    throw std::invalid_argument(std::string(after(problem.what(), "] ")));
  }

 private:
  static bool within(std::size_t count, std::size_t limit, const char* of_what) {
    if (count <= limit) return true;
    throw std::invalid_argument("it has more than " + count_text(limit) + " " + of_what);
  }
  bool value() { return within(++values_, most_json_values, "values"); }
  bool enter() {
    keys_.push_back(0);
    return value() && within(keys_.size(), deepest_json, "levels of nesting");
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::size_t values_ = 0;
  std::vector<std::size_t> keys_;  ///< of each open bracket
};

}  // namespace

nlohmann::ordered_json parse_json(std::string_view text) {
  limit_checker checker;
  using json = nlohmann::ordered_json;
  json::sax_parse(text, &checker, json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  return json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

}  // namespace hmm_p2p::inline support
