// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/file_descriptor.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace hmm_p2p {

inline constexpr std::size_t huge_page_size = std::size_t{2} << 20;

[[nodiscard]] std::size_t page_size() noexcept;

/// Addresses that may be on a GPU. A CPU access migrates system memory to RAM, and crashes on some
/// GPUs' device memory: go through `gpu::read()` and `gpu::write()`.
using byte_span = std::span<std::byte>;
using const_byte_span = std::span<const std::byte>;

[[nodiscard]] inline std::uint64_t address_of(const_byte_span bytes) noexcept {
  return reinterpret_cast<std::uintptr_t>(bytes.data());
}

/// The pages that lie wholly inside `bytes`.
[[nodiscard]] byte_span whole_pages(byte_span bytes) noexcept;

/// Owns memory of any kind.
class buffer {
 public:
  using releaser = std::function<void(std::byte*)>;

  buffer() = default;
  buffer(byte_span bytes, releaser release, file_descriptor dmabuf = {})
      : dmabuf_(std::move(dmabuf)), data_(bytes.data(), std::move(release)), size_(bytes.size()) {}

  [[nodiscard]] std::byte* data() const noexcept { return data_.get(); }
  [[nodiscard]] std::size_t size() const noexcept { return data_ ? size_ : 0; }
  [[nodiscard]] byte_span bytes() const noexcept { return {data(), size()}; }
  /// A dma-buf whose offset 0 is `data()`, or -1.
  [[nodiscard]] int dmabuf_fd() const noexcept { return dmabuf_.get(); }

 private:
  file_descriptor dmabuf_;
  std::unique_ptr<std::byte, releaser> data_;
  std::size_t size_ = 0;
};

enum class folio_size { small, huge };

/// What `malloc` gives for a large block, private anonymous memory, but aligned to 2 MiB and
/// sharing no page with anything else. No page is present yet.
[[nodiscard]] buffer allocate_system(std::size_t size, folio_size folios = folio_size::huge);

}  // namespace hmm_p2p
