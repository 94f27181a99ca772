// SPDX-License-Identifier: GPL-2.0
#include "support/accelerator.hpp"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include <array>

namespace hmm_p2p::inline support {

std::string name_of(accelerator kind) { return kind == accelerator::tcg ? "TCG" : "KVM"; }

std::optional<accelerator> parse_accelerator(std::string_view name) {
  for (const accelerator kind : {accelerator::tcg, accelerator::kvm}) {
    if (name == name_of(kind)) return kind;
  }
  return std::nullopt;
}

std::optional<accelerator> accelerator_signed(std::string_view signature) {
  using namespace std::string_view_literals;
  if (signature == "TCGTCGTCGTCG") return accelerator::tcg;
  if (signature == "KVMKVMKVM\0\0\0"sv) return accelerator::kvm;
  return std::nullopt;
}

std::optional<accelerator> this_accelerator() {
#if defined(__x86_64__) || defined(__i386__)
  constexpr unsigned hypervisor_leaf = 0x4000'0000;
  unsigned highest_leaf = 0;
  std::array<unsigned, 3> signature{};
  // __get_cpuid() would refuse the leaf. Bare metal answers with another leaf's bytes.
  __cpuid(hypervisor_leaf, highest_leaf, signature[0], signature[1], signature[2]);
  return accelerator_signed({reinterpret_cast<const char*>(signature.data()), sizeof(signature)});
#else
  return std::nullopt;
#endif
}

}  // namespace hmm_p2p::inline support
