// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <memory>

namespace hmm_p2p {

template <auto Destroy>
struct destroy_with {
  void operator()(auto* object) const noexcept { Destroy(object); }
};

/// Owns a C object. As in verbs itself, an object must outlive those that were made from it.
template <typename T, auto Destroy>
using handle = std::unique_ptr<T, destroy_with<Destroy>>;

}  // namespace hmm_p2p
