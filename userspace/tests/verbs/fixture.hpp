// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/odp_p2p_switch.hpp>
#include <hmm_p2p/residency.hpp>

#include "support/lab.hpp"
#include "support/loopback.hpp"
#include "support/mirrored_buffer.hpp"
#include "support/system.hpp"

#include <gtest/gtest.h>

namespace hmm_p2p {

void PrintTo(const residency& pages, std::ostream* out);
void PrintTo(folio_size folios, std::ostream* out);

}  // namespace hmm_p2p

namespace hmm_p2p::test {

inline constexpr std::size_t page = 4096;
inline constexpr const char* numa_balancing_switch = "/proc/sys/kernel/numa_balancing";

enum class operation { write, read, send };

void PrintTo(operation op, std::ostream* out);
void PrintTo(region_kind kind, std::ostream* out);

inline const auto each_operation =
    testing::Values(operation::write, operation::read, operation::send);
inline const auto each_region_kind =
    testing::Values(region_kind::explicit_odp, region_kind::implicit_odp);

/// One end of a message.
struct side {
  mirrored_buffer& buffer;
  const memory_region& region;
  byte_span bytes;
};

struct registered_buffer : mirrored_buffer {
  registered_buffer(mirrored_buffer memory, std::shared_ptr<memory_region> covering)
      : mirrored_buffer(std::move(memory)), region(std::move(covering)) {}

  [[nodiscard]] side all() { return {*this, *region, bytes()}; }
  [[nodiscard]] side part(std::size_t offset, std::size_t length) {
    return {*this, *region, bytes().subspan(offset, length)};
  }
  [[nodiscard]] side pages(std::size_t first, std::size_t count = 1) {
    return part(first * page, count * page);
  }

  std::shared_ptr<memory_region> region;
};

/// What the NIC model and the GPU's driver counted.
struct activity {
  nic_counters nic;
  migration_counters gpu;
};

[[nodiscard]] residency all_on_gpu(const_byte_span bytes);
[[nodiscard]] residency all_in_ram(const_byte_span bytes);

/// Posts one message, and notes in the reference that `to` now holds the bytes of `from`.
void post(loopback& link, operation op, const side& from, const side& to);
void expect_copy(const side& from, const side& to);

/// After a migration of huge pages to the first GPU. amdkfd splits them, and the others do not.
void expect_huge_folios(const_byte_span bytes);

/// The lab's NIC, kept open from test to test because opening it is slow.
[[nodiscard]] std::shared_ptr<adapter>& shared_adapter();

/// A counter of `rdma stat show mr`. Throws if it is not shown.
[[nodiscard]] std::uint64_t region_statistic(const memory_region& region, const std::string& name);

/// The lab's NIC, with a loopback connection, and its full-window GPU. Every test fails on DMA that
/// hit nothing and on VRAM that was not given back.
class VerbsTest : public testing::Test {
 protected:
  void TearDown() override;

  /// Registered while no page is present, so that the NIC's first access faults. Implicit buffers
  /// share one region.
  registered_buffer empty_buffer(std::size_t size, region_kind kind = region_kind::explicit_odp,
                                 folio_size folios = folio_size::small);
  registered_buffer gpu_buffer(std::size_t size, region_kind kind = region_kind::explicit_odp,
                               folio_size folios = folio_size::small);
  registered_buffer pinned_buffer(std::size_t size);
  /// Fills `memory` on `owner`, and asserts that every page is there.
  static void place(mirrored_buffer& memory, gpu& owner, placement where = {.small_folios = true});

  activity measure(const std::function<void()>& action);
  activity transfer(operation op, const side& from, const side& to);
  /// The status with which a write fails. It ends the connection.
  ibv_wc_status refused_write(const side& from, const side& to);

  /// The bytes of the whole buffer, as the GPU reads them.
  void expect_right_bytes(mirrored_buffer& memory);
  /// With a route the whole buffer is still on the GPU. Without, the message's pages are in RAM.
  static void expect_residency(const side& accessed);
  /// `gpu_bytes` of payload went to or from pages that were on the GPU, and `ram_bytes` elsewhere.
  static void expect_path(const activity& seen, std::uint64_t gpu_bytes,
                          std::uint64_t ram_bytes = 0);
  /// All three, for a message between two buffers on the GPU.
  void expect_delivered(const activity& seen, const side& from, const side& to);
  /// The same, for a write into GPU memory from a new pinned buffer.
  void expect_write_works(const side& to);

  nic_model model_ = open_model();
  std::unique_ptr<gpu> gpu_ = open_gpu(first_gpu());
  std::shared_ptr<adapter> adapter_ = shared_adapter();
  std::unique_ptr<loopback> link_ = std::make_unique<loopback>(*adapter_);

 private:
  /// On with two nodes, it invalidates mappings at any time, and the tests count faults exactly.
  scoped_setting no_numa_balancing_{numa_balancing_switch, "0"};
  odp_p2p_guard switch_on_{odp_p2p_enabled().has_value()};
  std::weak_ptr<memory_region> implicit_region_;
  nic_counters nic_at_start_ = model_.counters();
  std::uint64_t vram_at_start_ = vram_in_use(*gpu_);
};

template <typename Parameter>
class VerbsTestWith : public VerbsTest, public testing::WithParamInterface<Parameter> {};

}  // namespace hmm_p2p::test
