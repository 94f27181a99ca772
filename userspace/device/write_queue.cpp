// SPDX-License-Identifier: GPL-2.0
#include "device/write_queue.hpp"

#include <atomic>
#include <cstring>

namespace pci_model {

void copy_in_order(u8* to, ConstBytes from) {
  if (from.empty()) return;
  const u8 last = from.back();
  std::memmove(to, from.data(), from.size() - 1);
  std::atomic_ref(to[from.size() - 1]).store(last, std::memory_order_release);
}

void WriteQueue::push(u8* to, ConstBytes bytes) {
  writes_.push_back({to, {bytes.begin(), bytes.end()}});
  size_ += bytes.size();
  while (size_ > kCapacity) land_oldest();
}

void WriteQueue::land() {
  while (!empty()) land_oldest();
}

void WriteQueue::land_oldest() {
  copy_in_order(writes_.front().to, writes_.front().bytes);
  size_ -= writes_.front().bytes.size();
  writes_.pop_front();
}

}  // namespace pci_model
