// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <linux/vfio.h>
#include <sys/socket.h>

#include <cstring>

#include "device/tests/memory_file.hpp"
#include "device/tests/scratchpad.hpp"
#include "device/unix_socket.hpp"
#include "device/vfio_user_server.hpp"

namespace pci_model::test {
namespace {

using Words = std::vector<u32>;

constexpr u32 kDmaMap = 2;
constexpr u32 kGetRegionInfo = 5;
constexpr u32 kSetIrqs = 8;
constexpr u32 kRegionRead = 9;
constexpr u32 kRegionWrite = 10;
constexpr u32 kDeviceReset = 13;
constexpr u32 kNoReply = 0x10;
constexpr u32 kConfigRegion = 7;

Words message(u32 command, const Words& body, u32 flags = 0) {
  Words words{command << 16, static_cast<u32>(16 + 4 * body.size()), flags, 0};
  words.insert(words.end(), body.begin(), body.end());
  return words;
}

class VfioUser : public testing::Test {
 protected:
  VfioUser() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) throw_errno("socketpair");
    client = UniqueFd(ends[0]);
    server.emplace(UniqueFd(ends[1]), function);
  }

  void send(Words words, int fd = -1) {
    iovec data{words.data(), 4 * words.size()};
    alignas(cmsghdr) std::array<u8, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{};
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    if (fd >= 0) {
      header.msg_control = control.data();
      header.msg_controllen = control.size();
      cmsghdr* rights = CMSG_FIRSTHDR(&header);
      *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(rights), &fd, sizeof(int));
    }
    ASSERT_EQ(::sendmsg(client.get(), &header, 0), data.iov_len);
  }

  Words replies() {
    for (int i = 0; i < 4; ++i) EXPECT_TRUE(server->serve());
    Words words(64);
    words.resize(std::max<ssize_t>(0, ::recv(client.get(), words.data(), 256, MSG_DONTWAIT)) / 4);
    return words;
  }

  Scratchpad function;
  UniqueFd client;
  std::optional<VfioUserServer> server;
};

TEST_F(VfioUser, BarsAreSizedThroughConfigSpace) {
  Words masks;
  for (u32 offset = 0x10; offset <= 0x24; offset += 4) {
    send(message(kRegionWrite, {offset, 0, kConfigRegion, 4, 0xffffffff}, kNoReply));
    EXPECT_TRUE(replies().empty());
    send(message(kRegionRead, {offset, 0, kConfigRegion, 4}));
    masks.push_back(replies().back());
  }
  EXPECT_EQ(masks, (Words{0xc, 0xfffffffe, 0xffe0000c, 0xffffffff, 0, 0xfff80000}));
}

TEST_F(VfioUser, AccessesAndResetsReachTheModel) {
  send(message(kRegionWrite, {8, 1, 0, 4, 0xaa}, kNoReply));
  send(message(kRegionWrite, {8, 0, 5, 4, 0xbb}, kNoReply));
  send(message(kRegionRead, {8, 1, 0, 4}));
  EXPECT_EQ(replies().back(), 0xaa);
  send(message(kRegionRead, {8, 0, 5, 4}));
  EXPECT_EQ(replies().back(), 0xbb);
  send(message(kDeviceReset, {}, kNoReply));
  send(message(kRegionRead, {8, 0, 5, 4}));
  EXPECT_EQ(replies().back(), 0);
}

TEST_F(VfioUser, OnlyAMappableBarComesWithItsFile) {
  function.file.bytes()[0] = 7;
  for (const u32 bar : {2, 5}) {
    send(message(kGetRegionInfo, {32, 0, bar, 0, 0, 0, 0, 0}));
    ASSERT_TRUE(server->serve());
    std::array<u32, 12> reply{};
    iovec room{reply.data(), sizeof(reply)};
    alignas(cmsghdr) std::array<u8, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{nullptr, 0, &room, 1, control.data(), control.size(), 0};
    ASSERT_EQ(::recvmsg(client.get(), &header, 0), sizeof(reply));
    EXPECT_EQ((reply[5] & VFIO_REGION_INFO_FLAG_MMAP) != 0, bar == 2);
    ASSERT_EQ(header.msg_controllen != 0, bar == 2);
    if (bar != 2) continue;
    int number = -1;
    std::memcpy(&number, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof(number));
    u8 first = 0;
    EXPECT_EQ(::pread(UniqueFd(number).get(), &first, 1, 0), 1);
    EXPECT_EQ(first, 7);
  }
}

TEST_F(VfioUser, OnlyDescribedVectorsCanBeConnected) {
  const UniqueFd event(::eventfd(0, EFD_NONBLOCK));
  const auto connect = [&](u32 vector) {
    send(message(kSetIrqs, {20, VFIO_IRQ_SET_ACTION_TRIGGER, VFIO_PCI_MSIX_IRQ_INDEX, vector, 1}),
         event.get());
    return replies().at(3);
  };
  EXPECT_EQ(connect(Scratchpad::kVectors), EINVAL);
  EXPECT_EQ(connect(Scratchpad::kVectors - 1), 0);
  for (u32 vector = 0; vector <= Scratchpad::kVectors; ++vector)
    function.interrupts().raise(vector);
  eventfd_t raised = 0;
  ::eventfd_read(event.get(), &raised);
  EXPECT_EQ(raised, 1);
}

TEST_F(VfioUser, MessageMayArriveInParts) {
  const Words read = message(kRegionRead, {0, 0, kConfigRegion, 4});
  send({read.begin(), read.begin() + 3});
  EXPECT_TRUE(replies().empty());
  send({read.begin() + 3, read.end()});
  EXPECT_EQ(replies().back(), 0x56781234);
}

TEST_F(VfioUser, DescriptorGoesToItsOwnMessage) {
  const MemoryFile ram(kPageSize);
  const auto map_at = [](u32 address) {
    return message(kDmaMap, {32, 3, 0, 0, address, 0, kPageSize, 0});
  };
  send(map_at(0x1000));
  send(map_at(0x2000), ram.fd());
  send(map_at(0x3000));
  EXPECT_EQ(replies().size(), 3 * 4);
  std::array<u8, 1> byte{};
  EXPECT_FALSE(function.fabric().read(0x1000, byte));
  EXPECT_TRUE(function.fabric().read(0x2000, byte));
  EXPECT_FALSE(function.fabric().read(0x3000, byte));
}

TEST_F(VfioUser, BadRequestsGetAnError) {
  for (const Words& request :
       {message(kRegionRead, {4094, 0, kConfigRegion, 4}), message(kRegionRead, {0, 0, 99, 4}),
        message(kRegionRead, {0, 0, 1, 4}), message(kRegionRead, {0, 2, 0, 4}),
        message(kRegionWrite, {0, 0, 0, 8, 0}), message(kDmaMap, {}), message(200, {})}) {
    send(request);
    EXPECT_EQ(replies().at(2), 0x21);
  }
}

TEST_F(VfioUser, GarbageEndsTheSession) {
  send({0, 3, 0, 0});
  EXPECT_THROW(static_cast<void>(server->serve()), std::runtime_error);
}

TEST_F(VfioUser, HangupIsNoError) {
  client = {};
  EXPECT_FALSE(server->serve());
}

TEST(Listener, NeverReplacesAFile) {
  const std::string path = testing::TempDir() + "listener-" + std::to_string(::getpid());
  {
    const UnixListener first(path);
    EXPECT_THROW(UnixListener{path}, std::system_error);
    EXPECT_TRUE(connect_unix(path));
  }
  EXPECT_NE(::access(path.c_str(), F_OK), 0);
}

}  // namespace
}  // namespace pci_model::test
