// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "../src/copy_engine_gpu.hpp"

#include <gtest/gtest.h>

#include <cstring>

namespace hmm_p2p::test {

/// A GPU whose copy engine is the CPU. It records what the engine is asked for.
class memcpy_gpu final : public copy_engine_gpu {
 public:
  explicit memcpy_gpu(gpu_info surveyed = {}) : copy_engine_gpu(std::move(surveyed)) {}

  void flush_remote_writes() override {}
  [[nodiscard]] std::uint64_t free_vram() const override { return 0; }

  std::vector<transfer_request> transfers;
  std::vector<const_byte_span> prepared;
  range_table fixed;

 private:
  class recorder final : public copy_engine {
   public:
    explicit recorder(std::vector<transfer_request>& log) : log_(log) {}

    [[nodiscard]] byte_span bounce() override { return bounce_.bytes(); }

    void run(std::span<const transfer_request> batch) override {
      EXPECT_TRUE(!batch.empty() && batch.size() <= most_transfers) << batch.size();
      for (const transfer_request& each : batch) {
        EXPECT_TRUE(each.size > 0 && each.size <= largest_transfer) << each.size;
        std::memcpy(reinterpret_cast<void*>(each.to), reinterpret_cast<const void*>(each.from),
                    each.size);
        log_.push_back(each);
      }
    }

   private:
    std::vector<transfer_request>& log_;
    buffer bounce_ = allocate_system(largest_transfer);
  };

  std::unique_ptr<copy_engine> start_engine() override {
    return std::make_unique<recorder>(transfers);
  }
  void prepare(const_byte_span bytes, placement) override { prepared.push_back(bytes); }
  [[nodiscard]] const range_table& fixed_ranges() const override { return fixed; }
  buffer do_allocate(std::size_t, memory_kind) override { return {}; }
  void do_migrate(byte_span, placement) override {}
  void do_evict(byte_span) override {}
};

}  // namespace hmm_p2p::test
