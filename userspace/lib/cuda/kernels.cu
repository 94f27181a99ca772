// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/pattern.hpp>

#include <algorithm>

#ifdef HMM_P2P_HIP
#include <hip/hip_runtime.h>
#endif

#include "kernels.hpp"

namespace hmm_p2p::cuda {
namespace {

using word = std::uint64_t;

constexpr unsigned threads_per_block = 256;
constexpr std::size_t most_blocks = 2048;

unsigned blocks_for(std::size_t items) {
  return static_cast<unsigned>(std::min(items / threads_per_block + 1, most_blocks));
}

__device__ std::size_t first_item() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ std::size_t item_stride() { return std::size_t{gridDim.x} * blockDim.x; }

__device__ bool is_whole_word(const std::byte* at, std::size_t bytes_left) {
  return bytes_left >= sizeof(word) && reinterpret_cast<std::uintptr_t>(at) % sizeof(word) == 0;
}

/// Little-endian. Bytes beyond `bytes_left` are neither read nor written.
__device__ word load(const std::byte* at, std::size_t bytes_left) {
  if (is_whole_word(at, bytes_left)) return *reinterpret_cast<const word*>(at);
  word value = 0;
  for (unsigned i = 0; i < sizeof(word) && i < bytes_left; ++i) {
    value |= static_cast<word>(at[i]) << (8 * i);
  }
  return value;
}

__device__ void store(std::byte* at, std::size_t bytes_left, word value) {
  if (is_whole_word(at, bytes_left)) {
    *reinterpret_cast<word*>(at) = value;
    return;
  }
  for (unsigned i = 0; i < sizeof(word) && i < bytes_left; ++i) {
    at[i] = static_cast<std::byte>(value >> (8 * i));
  }
}

__global__ void touch_kernel(const std::byte* start, std::size_t size, std::size_t page) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(start) % page;
  for (std::size_t i = first_item(); i * page < lead + size; i += item_stride()) {
    const std::byte* at = i == 0 ? start : start + (i * page - lead);
    [[maybe_unused]] const unsigned char loaded =
        *reinterpret_cast<const volatile unsigned char*>(at);
  }
}

__global__ void fill_kernel(std::byte* start, std::size_t size, word seed) {
  for (std::size_t i = first_item(); i * sizeof(word) < size; i += item_stride()) {
    store(start + i * sizeof(word), size - i * sizeof(word), pattern_word(seed, i));
  }
}

__global__ void copy_kernel(std::byte* to, const std::byte* from, std::size_t size) {
  for (std::size_t at = first_item() * sizeof(word); at < size;
       at += item_stride() * sizeof(word)) {
    store(to + at, size - at, load(from + at, size - at));
  }
}

__global__ void checksum_kernel(const std::byte* start, std::size_t size, unsigned long long* sum) {
  __shared__ word sums[threads_per_block];
  word mine = 0;
  for (std::size_t at = first_item() * sizeof(word); at < size;
       at += item_stride() * sizeof(word)) {
    const word value = load(start + at, size - at);
    for (unsigned i = 0; i < sizeof(word) && at + i < size; ++i) {
      mine += (at + i + 1) * ((value >> (8 * i) & 0xff) + 1);
    }
  }
  sums[threadIdx.x] = mine;
  for (unsigned half = threads_per_block / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(sum, static_cast<unsigned long long>(sums[0]));
}

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), std::size_t items, stream queue,
            Arguments... arguments) {
  kernel<<<blocks_for(items), threads_per_block, 0, queue>>>(arguments...);
  check(GPU_API(GetLastError)(), "launch a kernel");
}

}  // namespace

void launch_touch(const_byte_span bytes, stream queue) {
  launch(touch_kernel, bytes.size() / page_size(), queue, bytes.data(), bytes.size(), page_size());
}

void launch_fill(byte_span bytes, std::uint64_t seed, stream queue) {
  launch(fill_kernel, bytes.size() / sizeof(word), queue, bytes.data(), bytes.size(), seed);
}

void launch_checksum(const_byte_span bytes, unsigned long long* sum, stream queue) {
  launch(checksum_kernel, bytes.size() / sizeof(word), queue, bytes.data(), bytes.size(), sum);
}

void launch_copy(byte_span to, const_byte_span from, stream queue) {
  launch(copy_kernel, to.size() / sizeof(word), queue, to.data(), from.data(), to.size());
}

}  // namespace hmm_p2p::cuda
