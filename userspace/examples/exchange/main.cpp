// SPDX-License-Identifier: GPL-2.0
// Two ranks swap messages between malloc buffers on their GPUs, through MPI or straight through
// UCX. Neither library is told that the buffers are anything but host memory.
#include "ucp_link.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/pattern.hpp>
#include <hmm_p2p/residency.hpp>

#include <mpi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <sstream>

namespace {

using namespace hmm_p2p;

constexpr int messages = 16;
constexpr std::array apis{"mpi", "ucp", "put", "alltoall", "allreduce"};
constexpr const char* usage =
    "usage: mpirun -n 2 hmm-p2p-exchange mpi|ucp|put|alltoall|allreduce [BYTES]";

int parse_size(std::string_view text) {
  int size = 0;
  if (std::from_chars(text.begin(), text.end(), size).ptr != text.end() || size <= 0) {
    throw error(EINVAL, usage);
  }
  return size;
}

// The padding keeps the allocator's own data, which the CPU touches, off the message's pages.
buffer malloc_on(gpu& owner, std::size_t size) {
  auto* block = static_cast<std::byte*>(std::malloc(size + 2 * page_size()));
  if (block == nullptr) throw_errno("allocate a message");
  buffer message({block + page_size(), size}, [block](std::byte*) { std::free(block); });
  owner.touch(message.bytes());
  return message;
}

std::uint64_t seed_of(int message, int rank) { return 2 * message + rank; }

std::vector<std::byte> pattern(std::size_t size, std::uint64_t seed) {
  std::vector<std::byte> bytes(size);
  fill_pattern(bytes, seed);
  return bytes;
}

/// Of what `rank` receives.
std::uint64_t expected_checksum(std::string_view api, int rank, std::size_t size, int message) {
  std::vector<std::byte> bytes = pattern(size, seed_of(message, 1 - rank));
  if (api == "allreduce") {
    std::ranges::transform(bytes, pattern(size, seed_of(message, rank)), bytes.begin(),
                           std::bit_xor());
  } else if (api == "alltoall") {
    const std::size_t half = size / 2;
    for (const int from : {0, 1}) {
      std::copy_n(&pattern(size, seed_of(message, from))[rank * half], half, &bytes[from * half]);
    }
  }
  return checksum(bytes);
}

bool exchange(std::string_view api, int size) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != 2 || std::ranges::count(apis, api) == 0) throw error(EINVAL, usage);
  if (api == "alltoall" && size % 2 != 0) throw error(EINVAL, "alltoall needs an even size");
  const int peer = 1 - rank;

  const auto owner = open_gpu();
  const buffer outgoing = malloc_on(*owner, size);
  const buffer incoming = malloc_on(*owner, size);
  std::optional<ucp_link> link;
  if (api == "ucp") link.emplace(peer);
  MPI_Win window = MPI_WIN_NULL;
  if (api == "put")
    MPI_Win_create(incoming.data(), size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);

  int intact = 0;
  for (int message = 0; message < messages; ++message) {
    owner->fill(outgoing.bytes(), seed_of(message, rank));
    if (link) {
      link->exchange(outgoing.bytes(), incoming.bytes());
    } else if (api == "put") {
      MPI_Win_fence(0, window);
      MPI_Put(outgoing.data(), size, MPI_BYTE, peer, 0, size, MPI_BYTE, window);
      MPI_Win_fence(0, window);
    } else if (api == "alltoall") {
      MPI_Alltoall(outgoing.data(), size / 2, MPI_BYTE, incoming.data(), size / 2, MPI_BYTE,
                   MPI_COMM_WORLD);
    } else if (api == "allreduce") {
      MPI_Allreduce(outgoing.data(), incoming.data(), size, MPI_BYTE, MPI_BXOR, MPI_COMM_WORLD);
    } else {
      MPI_Sendrecv(outgoing.data(), size, MPI_BYTE, peer, 0, incoming.data(), size, MPI_BYTE, peer,
                   0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    owner->flush_remote_writes();
    if (owner->checksum(incoming.bytes()) == expected_checksum(api, rank, size, message)) ++intact;
  }
  if (link) link->close();
  if (window != MPI_WIN_NULL) MPI_Win_free(&window);

  const residency sent = residency_of(outgoing.bytes());
  const residency received = residency_of(incoming.bytes());
  std::ostringstream line;
  line << "rank " << rank << ": " << intact << " of " << messages << " messages intact, "
       << sent.device + received.device << " of " << sent.pages() + received.pages()
       << " pages on the GPU";
  if (owner->info().has(gpu_capability::migration_counters)) {
    line << ", " << owner->counters().to_ram << " migrated";
  }
  std::cout << line.str() + '\n' << std::flush;
  return intact == messages;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    if (argc < 2 || argc > 3) throw error(EINVAL, usage);
    const bool intact = exchange(argv[1], argc == 3 ? parse_size(argv[2]) : 1 << 20);
    MPI_Finalize();
    return intact ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& problem) {
    std::cerr << "hmm-p2p-exchange: " << problem.what() << '\n';
    return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
}
