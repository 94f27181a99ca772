// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <cstring>

#include "base/unix_socket.hpp"
#include "pci/function.hpp"
#include "pci/vfio_user_server.hpp"
#include "tests/memory_file.hpp"

namespace mlx5_model::test {
namespace {

using Words = std::vector<u32>;

constexpr u32 kDmaMap = 2;
constexpr u32 kRegionRead = 9;
constexpr u32 kRegionWrite = 10;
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

  Function function{{}};
  UniqueFd client;
  std::optional<VfioUserServer> server;
};

TEST_F(VfioUser, BarIsSizedThroughConfigSpace) {
  send(message(kRegionWrite, {0x10, 0, kConfigRegion, 4, 0xffffffff}, kNoReply));
  EXPECT_TRUE(replies().empty());
  send(message(kRegionRead, {0x10, 0, kConfigRegion, 4}));
  EXPECT_EQ(replies().back(), 0xfe00000c);
}

TEST_F(VfioUser, MessageMayArriveInParts) {
  const Words read = message(kRegionRead, {0, 0, kConfigRegion, 4});
  send({read.begin(), read.begin() + 3});
  EXPECT_TRUE(replies().empty());
  send({read.begin() + 3, read.end()});
  EXPECT_EQ(replies().back(), 0x101715b3);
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
  const std::string path = testing::TempDir() + "mlx5-model-" + std::to_string(::getpid());
  {
    const UnixListener first(path);
    EXPECT_THROW(UnixListener{path}, std::system_error);
    EXPECT_TRUE(connect_unix(path));
  }
  EXPECT_NE(::access(path.c_str(), F_OK), 0);
}

}  // namespace
}  // namespace mlx5_model::test
