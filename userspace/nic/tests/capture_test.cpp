// SPDX-License-Identifier: GPL-2.0
#include "ethernet/capture.hpp"

#include "ethernet/packet_headers.hpp"
#include "hca/ifc.hpp"
#include "tests/connection.hpp"
#include "tests/ethernet_driver.hpp"

namespace mlx5_model::test {
namespace {

using Blob = std::vector<u8>;
using Blobs = std::vector<Blob>;
using Times = std::vector<Duration>;

Blob join(const Blobs& parts) {
  Blob whole;
  for (const Blob& each : parts) whole.insert(whole.end(), each.begin(), each.end());
  return whole;
}

Blob words(std::initializer_list<u64> values, bool big_endian = false) {
  Blob bytes;
  for (const u64 value : values) {
    for (int i = 0; i < 4; ++i)
      bytes.push_back(static_cast<u8>(value >> 8 * (big_endian ? 3 - i : i)));
  }
  return bytes;
}

struct Pcap {
  bool big_endian = false;
  u32 magic = 0xa1b2c3d4;
  u32 version = big_endian ? 0x00020004 : 0x00040002;
  u32 snapshot_length = 65535;
  u32 link_type = 1;

  [[nodiscard]] Blob header() const {
    return words({magic, version, 0, 0, snapshot_length, link_type}, big_endian);
  }
  [[nodiscard]] Blob record(const Blob& packet, u32 seconds = 0, u32 fraction = 0,
                            u32 cut_off = 0) const {
    return join(
        {words({seconds, fraction, packet.size(), packet.size() + cut_off}, big_endian), packet});
  }
};

namespace pcapng {

Blob block(u32 type, Blob body) {
  body.resize(divide_up(body.size(), 4) * 4);
  return join({words({type, body.size() + 12}), body, words({body.size() + 12})});
}

Blob section() { return block(0x0a0d0d0a, words({0x1a2b3c4d, 1, ~0U, ~0U})); }

// Its stamps count in units of 10^-digits seconds.
Blob interface(u32 link_type, u32 digits = 6, u32 snapshot_length = 0) {
  return block(1, words({link_type, snapshot_length, 0x00010009, digits, 0}));
}

Blob packet(u32 interface, u32 stamp, const Blob& bytes) {
  return block(6, join({words({interface, 0, stamp, bytes.size(), bytes.size()}), bytes}));
}

}  // namespace pcapng

struct Replay {
  explicit Replay(const Capture& capture) {
    for (const Capture::Packet& packet : capture.packets()) {
      frames.push_back(packet.bytes);
      times.push_back(packet.time);
    }
    for (const std::string& note : capture.notes()) notes += note + '\n';
  }
  explicit Replay(const Blobs& file, Duration max_gap = Duration::max())
      : Replay(Capture(MemoryFile(join(file)).path(), max_gap)) {}

  Blobs frames;
  Times times;
  std::string notes;
};

std::string refusal(const std::string& path) try {
  return Replay(Capture(path)).notes;
} catch (const std::runtime_error& error) {
  return std::string("refused ") + error.what();
}

std::string refusal(const Blobs& file) { return refusal(MemoryFile(join(file)).path()); }

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

class Captures : public testing::Test {
 protected:
  const Pcap pcap;
  const Blob one = udp_frame(7, 1, 33);
  const Blob two = udp_frame(8, 2, 500);
  const Blob ipv4 = Blob(one.begin() + 14, one.end());
  const Blob udp = Blob(one.begin() + 34, one.end());
};

TEST_F(Captures, PcapIsReadWholeWhateverItsHeaderSays) {
  const Blob longest(65535, 3);
  for (const bool big_endian : {false, true}) {
    for (const auto& [magic, unit] : {std::pair(0xa1b2c3d4, 1000ns), {0xa1b23c4d, 1ns}}) {
      for (const u32 version : {0x00020004U, 0x00040002U, 0U, 0x00010001U, ~0U}) {
        for (const u32 snapshot_length : {0U, 1U, 96U, 65535U, 0x7fffffffU, ~0U}) {
          const Pcap odd{big_endian, magic, version, snapshot_length};
          // The stamps cross January 2038.
          const Replay replay({odd.header(), odd.record(two, 0x7fffffff, 5),
                               odd.record({}, 0x80000000, 5), odd.record(longest, 0x80000000, 7)});
          ASSERT_TRUE(replay.frames == (Blobs{two, {}, longest})) << snapshot_length;
          ASSERT_EQ(replay.times, (Times{0s, 1s, 1s + 2 * unit}));
          ASSERT_EQ(replay.notes, "the replay has 3 packets and takes 1.000 s\n");
        }
      }
    }
  }
}

TEST_F(Captures, MayBeEmptyOrComeFromAPipe) {
  EXPECT_EQ(Replay({pcap.header()}).notes, "the replay has 0 packets and takes 0.000 s\n");

  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const UniqueFd reading(ends[0]);
  const Blob file = join({Pcap{.snapshot_length = 9}.header(), pcap.record(two)});
  ASSERT_EQ(::write(UniqueFd(ends[1]).get(), file.data(), file.size()), std::ssize(file));
  EXPECT_EQ(Replay(Capture("/proc/self/fd/" + std::to_string(ends[0]))).frames, Blobs{two});
}

TEST_F(Captures, PcapngMayHaveSeveralInterfacesAndSections) {
  using namespace pcapng;
  const Replay replay({section(), interface(1), interface(1, 9), packet(0, 10, one),
                       packet(1, 10'007, two), block(5, words({0, 0, 0})), section(), interface(1),
                       packet(0, 30, one)});
  EXPECT_EQ(replay.frames, (Blobs{one, two, one}));
  EXPECT_EQ(replay.times, (Times{0s, 7ns, 20us}));
}

TEST_F(Captures, InterfacesThatDifferGetTheCommandThatMendsTheFile) {
  using namespace pcapng;
  EXPECT_SAYS(refusal({section(), interface(1), interface(113)}),
              "keep its Ethernet packets: tshark");
  EXPECT_SAYS(refusal({section(), interface(1), interface(1, 6, 1600)}), "convert it: editcap");
}

TEST_F(Captures, PacketsThatWereCutArriveCut) {
  const Replay replay({pcap.header(), pcap.record(one), pcap.record(two, 0, 0, 300)});
  EXPECT_EQ(replay.frames, (Blobs{one, two}));
  EXPECT_SAYS(replay.notes, "warning: 1 packet captured only in part");
}

TEST_F(Captures, AFileMayEndAnywhereInItsLastPacket) {
  using namespace pcapng;
  for (const auto& [start, last] :
       {std::pair(join({pcap.header(), pcap.record(two)}), pcap.record(one)),
        {join({section(), interface(1), packet(0, 0, two)}), packet(0, 0, one)}}) {
    for (auto end = last.begin() + 1; end != last.end(); ++end) {
      const Replay replay({start, Blob(last.begin(), end)});
      ASSERT_EQ(replay.frames, Blobs{two});
      EXPECT_SAYS(replay.notes, "warning: the file ends inside a packet");
    }
  }
}

TEST_F(Captures, OtherLinkLayersGetAnEthernetHeader) {
  const auto check = [&](u32 link_type, const Blob& header, const Blob& payload, const Blob& ours) {
    const Blob foreign(40, 0);
    const Replay replay({Pcap{.link_type = link_type}.header(), pcap.record(foreign),
                         pcap.record(join({header, payload})), pcap.record({})});
    EXPECT_EQ(replay.frames, Blobs{join({{2, 0, 0, 0, 0, 1}, ours, payload})}) << link_type;
    EXPECT_SAYS(replay.notes, "addressed to 02:00:00:00:00:01");
    EXPECT_SAYS(replay.notes, "2 packets that Ethernet cannot carry");
  };
  const Blob ipv6(48, 0x60);
  const Blob unknown_source{0, 0, 0, 0, 0, 0, 8, 0};
  check(113, {0, 0, 0, 1, 0, 6, 2, 3, 4, 5, 6, 7, 0, 0, 8, 0}, ipv4, {2, 3, 4, 5, 6, 7, 8, 0});
  check(113, {0, 0, 0, 32, 0, 20, 1, 2, 3, 4, 5, 6, 7, 8, 8, 0}, ipv4, unknown_source);
  check(276, {0x86, 0xdd, 0, 0, 0, 0, 0, 3, 0, 1, 0, 6, 2, 3, 4, 5, 6, 7, 0, 0}, ipv6,
        {2, 3, 4, 5, 6, 7, 0x86, 0xdd});
  check(101, {}, ipv4, unknown_source);
  check(228, {}, ipv4, unknown_source);
  check(229, {}, ipv6, {0, 0, 0, 0, 0, 0, 0x86, 0xdd});
  check(0, {2, 0, 0, 0}, ipv4, unknown_source);
  check(108, {0, 0, 0, 2}, ipv4, unknown_source);
}

TEST_F(Captures, GapsAreStatedAndCanBeShortened) {
  const Blobs file{pcap.header(), pcap.record(one, 50), pcap.record(two, 7250),
                   pcap.record(one, 7250, 1000)};
  const Replay recorded(file);
  EXPECT_EQ(recorded.times, (Times{0s, 2h, 2h + 1ms}));
  EXPECT_SAYS(recorded.notes, "3 packets and takes 7200.001 s");
  EXPECT_SAYS(recorded.notes, "gap between packets is 7200.000 s; --max-gap");

  const Replay shortened(file, 250ms);
  EXPECT_EQ(shortened.times, (Times{0s, 250ms, 251ms}));
  EXPECT_EQ(shortened.notes, "the replay has 3 packets and takes 0.251 s\n");
}

TEST_F(Captures, StampsThatGoBackKeepTheOrderOfTheFile) {
  const Replay replay(
      {pcap.header(), pcap.record(one, 9000), pcap.record(two, 10), pcap.record(one, 9001)});
  EXPECT_EQ(replay.frames, (Blobs{one, two, one}));
  EXPECT_EQ(replay.times, (Times{0s, 0s, 1s}));
  EXPECT_SAYS(replay.notes, "warning: 1 packet stamped earlier");
}

TEST_F(Captures, OnlyTheFirstFragmentHasAPortBehindAnyTags) {
  const auto over_ipv4 = [&](u8 offset) {
    Blob packet = ipv4;
    put(packet, bytes_at(6, 2), 0x2000 | offset);
    return join({{8, 0}, packet});
  };
  // Hop-by-hop options of 16 bytes, then the fragment header.
  const auto over_ipv6 = [&](u8 offset) {
    return join(
        {{0x86, 0xdd, 0x60}, Blob(39), {44, 1}, Blob(14), {17, 0, offset, 1, 0, 0, 0, 0}, udp});
  };
  const auto port = [](const Blob& frame) {
    return get(parse_headers(frame), IFC(fte_match_set_lyr_2_4, udp_dport));
  };
  for (const Blob& tags : Blobs{{}, {0x81, 0, 0, 5}, {0x88, 0xa8, 0, 6, 0x81, 0, 0, 5}}) {
    for (const auto& [first, later] :
         {std::pair(over_ipv4(0), over_ipv4(9)), {over_ipv6(0), over_ipv6(9)}}) {
      const Blobs frames{join({Blob(12), tags, first}), join({Blob(12), tags, later})};
      EXPECT_EQ(port(frames[0]), 7);
      EXPECT_EQ(port(frames[1]), 0);
      EXPECT_SAYS(Replay({pcap_of(frames)}).notes,
                  "warning: 1 packet will match no rule on a port");
    }
  }
}

TEST_F(Captures, BadFilesNameTheCause) {
  EXPECT_SAYS(refusal({Blob(100, 'x')}), "not a pcap file");
  EXPECT_SAYS(refusal({Blob{0xd4, 0xc3, 0xb2, 0xa1, 2}}), "not a pcap file");
  EXPECT_SAYS(refusal("/dev/null"), "not a pcap file");
  EXPECT_SAYS(refusal("/"), "Is a directory");
  EXPECT_SAYS(refusal({{0x1f, 0x8b, 8}, Blob(30)}), "gunzip");
  EXPECT_SAYS(refusal({Pcap{.link_type = 105}.header()}), "link type 105 (802.11)");
}

TEST_F(Captures, LimitsAreStated) {
  const Blob longest(262'144, 1);
  EXPECT_TRUE(Replay({pcap.header(), pcap.record(longest)}).frames == Blobs{longest});
  EXPECT_SAYS(refusal({pcap.header(), pcap.record(join({longest, {1}}))}), "262144");

  const MemoryFile huge(pcap.header());
  ASSERT_EQ(::ftruncate(huge.fd(), off_t{1} << 50), 0);
  EXPECT_SAYS(refusal(huge.path()), "must fit in memory");
}

}  // namespace
}  // namespace mlx5_model::test
