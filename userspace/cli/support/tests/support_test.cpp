// SPDX-License-Identifier: GPL-2.0
#include "support/accelerator.hpp"
#include "support/files.hpp"
#include "support/json_input.hpp"
#include "support/size.hpp"
#include "support/statistics.hpp"
#include "support/table.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace hmm_p2p::inline support {
namespace {

TEST(Sizes, TakeUnits) {
  EXPECT_EQ(parse_size("64", mib), 64U);
  EXPECT_EQ(parse_size("64K", mib), 65536U);
  EXPECT_EQ(parse_size("1MiB", mib), mib);
  for (const char* bad : {"", "0", "-1", "K", "1.5K", "64 K", "2M", "18014398509481985K"}) {
    EXPECT_THROW(std::ignore = parse_size(bad, mib), std::invalid_argument) << bad;
  }
}

TEST(Statistics, QuantilesInterpolate) {
  EXPECT_EQ(median({9, 1, 4}), 4);
  EXPECT_EQ(median({9, 1, 4, 2}), 3);
  EXPECT_EQ(quantile({0, 100}, 0.99), 99);
}

TEST(Statistics, APairedRatioHasStudentsInterval) {
  // The logarithms are 0 and 2, five times each: a mean of 1, and a standard error of a third.
  std::vector<double> under{1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  std::vector<double> over = under;
  for (std::size_t i = 0; i < over.size(); i += 2) over[i] *= std::exp(2);
  const estimate ratio = paired_ratio(over, under).value_or(estimate{});
  EXPECT_NEAR(std::log(ratio.mean), 1, 1e-9);
  EXPECT_NEAR(std::log(ratio.low), 1 - 2.262 / 3, 0.002);
  EXPECT_NEAR(std::log(ratio.high), 1 + 2.262 / 3, 0.002);

  EXPECT_FALSE(paired_ratio(over, std::vector<double>(9, 1)));
  under.back() = 0;
  EXPECT_FALSE(paired_ratio(over, under));
}

TEST(Table, SetsFiguresFlushRight) {
  EXPECT_EQ(align({{"a", "1", ""}, {"bcd", "234", "5"}}), "a      1\nbcd  234  5\n");
}

TEST(Table, ColumnsTakeASideAndGrowFromTheirLeastWidth) {
  EXPECT_EQ(align({{"a", "b", "c"}, {"d", "efg", "hi"}},
                  {{flush::right, 3}, {flush::left, 2}, {flush::left}}),
            "  a  b    c\n  d  efg  hi\n");
}

TEST(Accelerator, IsToldByItsSignature) {
  EXPECT_EQ(accelerator_signed("TCGTCGTCGTCG"), accelerator::tcg);
  EXPECT_EQ(accelerator_signed({"KVMKVMKVM\0\0\0", 12}), accelerator::kvm);
  EXPECT_FALSE(accelerator_signed("Microsoft Hv"));
}

TEST(Files, AnEndlessOneIsRefusedAndAnAbsentOneMayBeEmpty) {
  EXPECT_THROW(std::ignore = read_file("/dev/zero"), std::runtime_error);
  EXPECT_THROW(std::ignore = read_file("/dev/null/absent"), std::runtime_error);
  EXPECT_EQ(read_file_or_nothing("/dev/null/absent"), "");
}

std::string refusal_of(const std::string& text) {
  try {
    std::ignore = parse_json(text);
  } catch (const std::invalid_argument& problem) {
    return problem.what();
  }
  return "";
}

TEST(Json, IsReadUpToEachLimitAndRefusedBeyondIt) {
  const auto nested = [](std::size_t n) { return std::string(n, '[') + std::string(n, ']'); };
  const auto keys = [](std::size_t n) {
    std::string text = "{";
    while (n-- > 0) text += '"' + std::to_string(n) + (n > 0 ? R"(":{"a":0},)" : R"(":0})");
    return text;
  };
  EXPECT_EQ(refusal_of(nested(16)), "");
  EXPECT_EQ(refusal_of(nested(17)), "it has more than 16 levels of nesting");
  EXPECT_EQ(refusal_of(keys(256)), "");
  EXPECT_EQ(refusal_of(keys(257)), "it has more than 256 keys in one object");
  std::string zeros = "[0";
  for (std::size_t values = 2; values <= most_json_values; ++values) zeros += ",0";
  EXPECT_EQ(refusal_of(zeros + "]"), "it has more than 4,000,000 values");
}

TEST(Json, AnErrorNamesItsPlace) {
  EXPECT_TRUE(refusal_of("{\n  \"a\": }").starts_with("parse error at line 2, column 8"));
}

}  // namespace
}  // namespace hmm_p2p::inline support
