// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/gpu.hpp>

namespace hmm_p2p {
namespace {

gpu_capability capability_for(memory_kind kind) {
  switch (kind) {
    case memory_kind::managed:
      return gpu_capability::managed_memory;
    case memory_kind::dmabuf:
      return gpu_capability::dmabuf_export;
    case memory_kind::system:
      break;
  }
  return gpu_capability::system_memory;
}

void check_same_size(const_byte_span to, const_byte_span from) {
  if (to.size() != from.size()) {
    throw error(EINVAL, "cannot copy " + std::to_string(from.size()) + " bytes into a span of " +
                            std::to_string(to.size()));
  }
}

}  // namespace

std::string_view to_string(gpu_capability capability) noexcept {
  switch (capability) {
    case gpu_capability::system_memory:
      return "system memory (HMM)";
    case gpu_capability::managed_memory:
      return "managed memory";
    case gpu_capability::dmabuf_export:
      return "dma-buf export";
    case gpu_capability::peer_alias:
      return "a peer-to-peer alias";
    case gpu_capability::migration_counters:
      return "migration counters";
    case gpu_capability::placement_control:
      return "placement control";
  }
  return "an unknown capability";
}

void gpu::require(gpu_capability capability) const {
  if (!info_.has(capability)) {
    throw error(ENOTSUP, info_.name + " lacks " + std::string(to_string(capability)));
  }
}

void gpu::check(placement where) const {
  if (where != placement{}) require(gpu_capability::placement_control);
}

buffer gpu::allocate(std::size_t size, memory_kind kind) {
  require(capability_for(kind));
  if (size == 0) throw error(EINVAL, "cannot allocate 0 bytes on " + info_.name);
  return kind == memory_kind::system ? allocate_system(size) : do_allocate(size, kind);
}

void gpu::migrate(byte_span bytes, placement where) {
  check(where);
  if (!bytes.empty()) do_migrate(bytes, where);
}

void gpu::evict(byte_span bytes) {
  if (!bytes.empty()) do_evict(bytes);
}

void gpu::touch(byte_span bytes, placement where) {
  check(where);
  if (!bytes.empty()) do_touch(bytes, where);
}

void gpu::fill(byte_span bytes, std::uint64_t seed, placement where) {
  check(where);
  if (!bytes.empty()) do_fill(bytes, seed, where);
}

std::uint64_t gpu::checksum(const_byte_span bytes, placement where) {
  check(where);
  return bytes.empty() ? 0 : do_checksum(bytes, where);
}

void gpu::copy(byte_span to, const_byte_span from, placement where) {
  check(where);
  check_same_size(to, from);
  if (to.empty()) return;
  if (address_of(to) < address_of(from) + from.size() &&
      address_of(from) < address_of(to) + to.size()) {
    throw error(EINVAL, "cannot copy between spans that overlap");
  }
  do_copy(to, from, where);
}

void gpu::read(byte_span host, const_byte_span from, placement where) {
  check(where);
  check_same_size(host, from);
  if (!host.empty()) do_read(host, from, where);
}

void gpu::write(byte_span to, const_byte_span host, placement where) {
  check(where);
  check_same_size(to, host);
  if (!host.empty()) do_write(to, host, where);
}

migration_counters gpu::counters(counter_scope scope) const {
  require(gpu_capability::migration_counters);
  return do_counters(scope);
}

}  // namespace hmm_p2p
