// SPDX-License-Identifier: GPL-2.0
#include "fixture.hpp"

#include <hmm_p2p/error.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace hmm_p2p {

void PrintTo(const residency& pages, std::ostream* out) {
  *out << pages.device << " on a GPU, " << pages.ram << " in RAM, " << pages.absent << " absent, "
       << pages.other << " other";
}

void PrintTo(folio_size folios, std::ostream* out) {
  *out << (folios == folio_size::huge ? "2MiB" : "4KiB");
}

}  // namespace hmm_p2p

namespace hmm_p2p::test {
namespace {

std::size_t page_count(const_byte_span bytes) {
  return (address_of(bytes) % page + bytes.size() + page - 1) / page;
}

/// The number after `key` in a line of `rdma`.
std::optional<std::uint64_t> field_of(const std::string& line, const std::string& key) {
  const std::size_t at = line.find(' ' + key + ' ');
  if (at == std::string::npos) return std::nullopt;
  return std::stoull(line.substr(at + key.size() + 2), nullptr, 0);
}

std::string region_number(const memory_region& region) {
  std::istringstream lines(run_program({"rdma", "-d", "resource", "show", "mr", "dev", lab_nic}));
  for (std::string line; std::getline(lines, line);) {
    const auto number = field_of(line, "mrn");
    if (number && field_of(line, "lkey") == region.get()->lkey) return std::to_string(*number);
  }
  throw error(ENOENT, "`rdma resource show mr` does not list the region: " + lines.str());
}

/// A kernel worker's name ends in a plus sign and a workqueue while it runs work from that.
bool a_fault_handler_runs() {
  return std::ranges::any_of(std::filesystem::directory_iterator("/proc"), [](const auto& entry) {
    std::string name;
    std::getline(std::ifstream(entry.path() / "comm"), name);
    return name.ends_with("+mlx5_ib_page_fault");
  });
}

}  // namespace

void PrintTo(operation op, std::ostream* out) {
  *out << (op == operation::write ? "write" : op == operation::read ? "read" : "send");
}

void PrintTo(region_kind kind, std::ostream* out) {
  *out << (kind == region_kind::implicit_odp ? "implicit" : "explicit");
}

residency all_on_gpu(const_byte_span bytes) { return {.device = page_count(bytes)}; }
residency all_in_ram(const_byte_span bytes) { return {.ram = page_count(bytes)}; }

void expect_copy(const side& from, const side& to) {
  std::ranges::copy(from.buffer.expected(from.bytes), to.buffer.expected(to.bytes).begin());
}

void expect_huge_folios(const_byte_span bytes) {
  const std::size_t whole = bytes.size() - bytes.size() % huge_page_size;
  EXPECT_EQ(huge_mapped_bytes(bytes.data()), first_gpu_driver() == gpu_driver::amdgpu ? 0 : whole);
}

void post(loopback& link, operation op, const side& from, const side& to) {
  switch (op) {
    case operation::write:
      link.requester.post_write(from.region.local(from.bytes), to.region.remote(to.bytes));
      break;
    case operation::read:
      link.requester.post_read(to.region.local(to.bytes), from.region.remote(from.bytes));
      break;
    case operation::send:
      link.responder.post_receive(to.region.local(to.bytes));
      link.requester.post_send(from.region.local(from.bytes));
      break;
  }
  expect_copy(from, to);
}

std::shared_ptr<adapter>& shared_adapter() {
  static std::shared_ptr<adapter> open;
  if (!open) open = std::make_shared<adapter>(lab_nic);
  return open;
}

std::uint64_t region_statistic(const memory_region& region, const std::string& name) {
  const std::string line =
      run_program({"rdma", "stat", "show", "mr", "mrn", region_number(region)});
  if (const auto value = field_of(line, name)) return *value;
  throw error(ENOENT, "`rdma stat show mr` has no " + name + ": " + line);
}

void VerbsTest::TearDown() {
  const nic_counters nic = model_.counters() - nic_at_start_;
  EXPECT_EQ(nic.stray_dma, 0U);
  EXPECT_EQ(nic.unrouted_peer_dma, 0U);
  ASSERT_TRUE(gpu_);
  EXPECT_TRUE(eventually([&] { return vram_in_use(*gpu_) <= vram_at_start_; }))
      << (vram_in_use(*gpu_) - vram_at_start_) / page << " pages of VRAM leaked";
}

registered_buffer VerbsTest::empty_buffer(std::size_t size, region_kind kind, folio_size folios) {
  mirrored_buffer memory(allocate_system(size, folios));
  const bool shared = kind == region_kind::implicit_odp;
  auto region = shared ? implicit_region_.lock() : nullptr;
  if (!region) {
    region = std::make_shared<memory_region>(register_odp(adapter_->pd, kind, memory.bytes()));
  }
  if (shared) implicit_region_ = region;
  return {std::move(memory), region};
}

registered_buffer VerbsTest::gpu_buffer(std::size_t size, region_kind kind, folio_size folios) {
  registered_buffer memory = empty_buffer(size, kind, folios);
  place(memory, *gpu_, {.small_folios = folios == folio_size::small});
  if (folios == folio_size::huge) expect_huge_folios(memory.bytes());
  return memory;
}

registered_buffer VerbsTest::pinned_buffer(std::size_t size) {
  mirrored_buffer memory(allocate_system(size, folio_size::small));
  memory.fill_with_cpu();
  auto region =
      std::make_shared<memory_region>(memory_region::pinned(adapter_->pd, memory.bytes()));
  return {std::move(memory), region};
}

void VerbsTest::place(mirrored_buffer& memory, gpu& owner, placement where) {
  memory.fill_with(owner, where);
  ASSERT_EQ(residency_of(memory.bytes()), all_on_gpu(memory.bytes())) << "before any RDMA";
}

activity VerbsTest::measure(const std::function<void()>& action) {
  const activity before{model_.counters(), gpu_->counters()};
  action();
  // A fault can come as several events, whose handlers run side by side. The NIC waits for the last
  // event alone, so another's handler could map or migrate pages in the test's next step.
  if (maps_neighbours() && model_.counters().page_faults != before.nic.page_faults) {
    EXPECT_TRUE(eventually([] { return !a_fault_handler_runs(); })) << "a fault handler hangs";
  }
  return {model_.counters() - before.nic, gpu_->counters() - before.gpu};
}

activity VerbsTest::transfer(operation op, const side& from, const side& to) {
  return measure([&] {
    post(*link_, op, from, to);
    link_->sends.next();
    if (op == operation::send) {
      EXPECT_EQ(link_->receives.next().byte_len, from.bytes.size());
    }
  });
}

ibv_wc_status VerbsTest::refused_write(const side& from, const side& to) {
  link_->requester.post_write(from.region.local(from.bytes), to.region.remote(to.bytes));
  ibv_wc completion{};
  EXPECT_EQ(link_->sends.wait({&completion, 1}).size(), 1U);
  link_ = std::make_unique<loopback>(*adapter_);
  return completion.status;
}

void VerbsTest::expect_right_bytes(mirrored_buffer& memory) {
  EXPECT_NO_THROW(memory.verify_with(*gpu_, memory.bytes()));
}

void VerbsTest::expect_residency(const side& accessed) {
  if (has_route()) {
    EXPECT_EQ(residency_of(accessed.buffer.bytes()), all_on_gpu(accessed.buffer.bytes()));
  } else {
    EXPECT_EQ(residency_of(accessed.bytes), all_in_ram(accessed.bytes));
  }
}

void VerbsTest::expect_path(const activity& seen, std::uint64_t gpu_bytes,
                            std::uint64_t ram_bytes) {
  EXPECT_EQ(seen.nic.peer_bytes(), has_route() ? gpu_bytes : 0);
  EXPECT_EQ(seen.nic.ram_bytes(), has_route() ? ram_bytes : ram_bytes + gpu_bytes);
  if (has_route()) {
    EXPECT_EQ(seen.gpu.to_ram, 0U);
  }
}

void VerbsTest::expect_delivered(const activity& seen, const side& from, const side& to) {
  expect_path(seen, from.bytes.size() + to.bytes.size());
  for (const side& end : {from, to}) {
    expect_residency(end);
    expect_right_bytes(end.buffer);
  }
}

void VerbsTest::expect_write_works(const side& to) {
  registered_buffer source = pinned_buffer(to.bytes.size());
  expect_path(transfer(operation::write, source.all(), to), to.bytes.size(), to.bytes.size());
  expect_residency(to);
  expect_right_bytes(to.buffer);
}

}  // namespace hmm_p2p::test
