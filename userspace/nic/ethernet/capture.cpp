// SPDX-License-Identifier: GPL-2.0
#include "ethernet/capture.hpp"

#include <array>
#include <cstdio>

#include "ethernet/capture_file.hpp"
#include "ethernet/link_layer.hpp"
#include "ethernet/packet_headers.hpp"

namespace mlx5_model {
namespace {

// The shortest silence after which `hmm-p2p stream recv --idle` can stop.
constexpr std::chrono::seconds kLongGap{1};

std::string seconds_text(Duration time) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.3f s", std::chrono::duration<double>(time).count());
  return text.data();
}

std::string packets_text(u64 count) {
  return std::to_string(count) + (count == 1 ? " packet" : " packets");
}

// What a replay has that its user may not expect. The numbers count packets.
struct Surprises {
  u64 cut = 0;
  u64 foreign = 0;
  u64 early = 0;
  u64 later_fragments = 0;
  Duration longest_gap{};

  void describe(std::vector<std::string>& notes) const {
    const auto note = [&](u64 count, const std::string& what) {
      if (count > 0) notes.push_back("warning: " + packets_text(count) + " " + what);
    };
    note(cut, "captured only in part will arrive cut short; tcpdump -s 0 captures all");
    note(foreign, "that Ethernet cannot carry will be left out");
    note(early, "stamped earlier than a packet before will follow that one without a pause");
    note(later_fragments,
         "will match no rule on a port: as on a card, only the first IP fragment has the port");
    if (longest_gap > kLongGap) {
      notes.push_back("warning: the longest gap between packets is " + seconds_text(longest_gap) +
                      "; --max-gap SECONDS shortens the gaps");
    }
  }
};

}  // namespace

Capture::Capture(const std::string& path, Duration max_gap) {
  CaptureFile file(path);
  const LinkLayer link(file.link_type());
  if (link.make_frame == nullptr) {
    file.fail("link type " + std::to_string(file.link_type()) + " (" + link.name +
              ") is not Ethernet, Linux cooked, loopback or raw IP");
  }

  Surprises surprises;
  Duration latest_stamp{};
  Duration length{};
  while (const std::optional<CaptureFile::Record> record = file.next()) {
    std::optional<std::vector<u8>> frame = link.make_frame(record->bytes);
    if (!frame) {
      ++surprises.foreign;
      continue;
    }
    if (packets_.empty()) latest_stamp = record->time;
    const Duration gap = std::clamp(record->time - latest_stamp, Duration{}, max_gap);
    if (record->is_cut) ++surprises.cut;
    if (record->time < latest_stamp) ++surprises.early;
    if (is_later_fragment(*frame)) ++surprises.later_fragments;
    surprises.longest_gap = std::max(surprises.longest_gap, gap);
    latest_stamp = std::max(latest_stamp, record->time);
    length += gap;
    packets_.push_back({length, std::move(*frame)});
  }

  notes_.push_back("the replay has " + packets_text(packets_.size()) + " and takes " +
                   seconds_text(length));
  if (file.ended_early()) {
    notes_.emplace_back("warning: the file ends inside a packet, which will be left out");
  }
  if (!link.is_ethernet) {
    notes_.push_back("warning: a " + link.name +
                     " capture has no Ethernet headers, so its packets are addressed to " +
                     kSuppliedAddress);
  }
  surprises.describe(notes_);
}

}  // namespace mlx5_model
