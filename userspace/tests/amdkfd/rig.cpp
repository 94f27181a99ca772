// SPDX-License-Identifier: GPL-2.0
#include "rig.hpp"

#include <hmm_p2p/error.hpp>

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hmm_p2p::test {
namespace {

constexpr std::size_t arena_cells = 32;
constexpr std::size_t enough_rounds = 10;

void move_mapping(byte_span from, byte_span to) {
  if (::mremap(from.data(), from.size(), to.size(), MREMAP_MAYMOVE | MREMAP_FIXED, to.data()) ==
      MAP_FAILED) {
    throw_errno("mremap");
  }
}

}  // namespace

arena arena_on(gpu& owner) {
  arena memory(2 * huge_page_size, arena_cells, folio_size::huge);
  owner.migrate(memory.bytes());
  EXPECT_EQ(residency_of(memory.bytes()), all_on_gpu(memory.bytes())) << "before any RDMA";
  return memory;
}

background_traffic::background_traffic(arena& memory, region_kind kind)
    : load_(adapter_, memory, kind, 1), rounds_([this] {
        load_.start_round();
        load_.finish_round();
      }) {}

std::uint64_t background_traffic::peer_bytes_of_next_rounds() {
  const nic_counters before = model_.counters();
  const std::size_t goal = rounds_.steps() + enough_rounds;
  EXPECT_TRUE(eventually([&] { return rounds_.steps() >= goal || rounds_.failed(); }));
  if (rounds_.failed()) stop();
  return (model_.counters() - before).peer_bytes();
}

void overfill_vram(gpu& owner) {
  const buffer ballast = allocate_system(owner.info().vram_size + 8 * huge_page_size);
  for (std::size_t at = 0; at < ballast.size(); at += huge_page_size) {
    const byte_span piece = ballast.bytes().subspan(at, huge_page_size);
    owner.migrate(piece);
    ASSERT_EQ(residency_of(piece), all_on_gpu(piece)) << "no room in VRAM after " << at << " bytes";
  }
}

void remap(byte_span pages) {
  const buffer elsewhere = allocate_system(pages.size());
  move_mapping(pages, elsewhere.bytes());
  move_mapping(elsewhere.bytes(), pages);
  replace_mapping(elsewhere.bytes(), PROT_NONE);
}

bool as_heir(gpu_files files, const std::function<void(arena&)>& body) {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw_errno("adopt orphans");
  child_process parent([&]() -> bool {
    const auto owner = open_gpu(first_gpu());
    arena memory = arena_on(*owner);
    const pid_t self = ::getpid();
    const child_process heir([&] {
      EXPECT_TRUE(eventually([&] { return ::getppid() != self; }));
      if (files == gpu_files::closed) {
        ::closefrom(STDERR_FILENO + 1);
        EXPECT_TRUE(
            eventually([&] { return !exists("/sys/class/kfd/kfd/proc/" + std::to_string(self)); }));
      }
      EXPECT_EQ(residency_of(memory.bytes()), all_on_gpu(memory.bytes()));
      body(memory);
      return std::fflush(stdout) == 0 && !testing::Test::HasFailure();
    });
    ::_exit(EXIT_SUCCESS);
  });
  int status = 0;
  return parent.succeeded() && ::wait(&status) > 0 && status == 0;
}

}  // namespace hmm_p2p::test
