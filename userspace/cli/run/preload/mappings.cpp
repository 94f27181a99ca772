// SPDX-License-Identifier: GPL-2.0
#include "run/preload/mappings.hpp"

#include <hmm_p2p/error.hpp>

#include <algorithm>
#include <fstream>

namespace hmm_p2p::run {

bool mapping::is_anonymous() const {
  return !shared && (name.empty() || name.starts_with('[') || name == "/dev/zero");
}

bool mapping::is_of_a_device() const {
  const auto under = [&](const char* prefix) { return name.starts_with(prefix); };
  return under("/dmabuf") || under("/sys/") || under("anon_inode:") ||
         (under("/dev/") && !under("/dev/zero") && !under("/dev/shm/") && !under("/dev/hugepages"));
}

mappings::mappings() {
  std::ifstream maps;
  maps.imbue(std::locale::classic());
  maps.open("/proc/self/maps");
  if (!maps) throw_errno("read /proc/self/maps");
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  char dash = 0;
  for (std::string rights, offset, device, inode, name;
       maps >> std::hex >> start >> dash >> end >> rights >> offset >> device >> inode &&
       std::getline(maps, name);) {
    if (!rights.starts_with('r')) continue;
    name.erase(0, name.find_first_not_of(' '));
    auto* const first = reinterpret_cast<std::byte*>(start);  // NOLINT(*-no-int-to-ptr)
    all_.push_back({{first, end - start}, rights.at(1) == 'w', rights.at(3) == 's', name});
  }
}

std::vector<mapping> mappings::within(byte_span range) const {
  std::vector<mapping> found;
  const std::uint64_t start = address_of(range);
  const auto end_of = [](const mapping& each) {
    return address_of(each.bytes) + each.bytes.size();
  };
  for (auto each = std::ranges::upper_bound(all_, start, {}, end_of); each != all_.end(); ++each) {
    const std::uint64_t from = std::max(address_of(each->bytes), start) - start;
    if (from >= range.size()) break;
    const std::uint64_t to = std::min<std::uint64_t>(end_of(*each) - start, range.size());
    found.push_back(*each);
    found.back().bytes = range.subspan(from, to - from);
  }
  return found;
}

}  // namespace hmm_p2p::run
