// SPDX-License-Identifier: GPL-2.0
#include "ethernet/capture.hpp"

#include <byteswap.h>

#include <cstdio>
#include <memory>
#include <stdexcept>

#include "device/unique_fd.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kMicrosecondMagic = 0xa1b2c3d4;
constexpr u32 kNanosecondMagic = 0xa1b23c4d;
constexpr u32 kPcapngMagic = 0x0a0d0d0a;
constexpr u32 kEthernet = 1;
constexpr u32 kMaxPacketSize = 65535;

struct FileHeader {
  u32 magic;
  u32 version;
  u32 zone;
  u32 accuracy;
  u32 snapshot_length;
  u32 link_type;
};

struct PacketHeader {
  u32 seconds;
  u32 fraction;
  u32 captured_size;
  u32 original_size;
};

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), file_(std::fopen(path.c_str(), "rbe")) {
    if (!file_) throw_errno(path);
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(path_ + ": " + cause);
  }

  // Fewer than asked for only at the end of the file.
  std::size_t read(Bytes to) {
    const std::size_t size = to.empty() ? 0 : std::fread(to.data(), 1, to.size(), file_.get());
    if (std::ferror(file_.get()) != 0) throw_errno(path_);
    return size;
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace

Capture::Capture(const std::string& path) {
  Reader reader(path);
  FileHeader file{};
  const bool has_header = reader.read(writable_bytes_of(file)) == sizeof(file);
  const bool swapped = file.magic != kMicrosecondMagic && file.magic != kNanosecondMagic;
  const auto value = [swapped](u32 stored) { return swapped ? bswap_32(stored) : stored; };
  if (file.magic == kPcapngMagic) reader.fail("this is pcapng; convert it with `editcap -F pcap`");
  if (!has_header ||
      (value(file.magic) != kMicrosecondMagic && value(file.magic) != kNanosecondMagic)) {
    reader.fail("not a pcap file");
  }
  if (value(file.link_type) != kEthernet) {
    reader.fail("link type " + std::to_string(value(file.link_type)) + " is not Ethernet");
  }

  const std::chrono::nanoseconds unit(value(file.magic) == kNanosecondMagic ? 1 : 1000);
  Duration first{};
  PacketHeader header{};
  while (const std::size_t got = reader.read(writable_bytes_of(header))) {
    const std::string name = "packet " + std::to_string(packets_.size() + 1);
    if (got != sizeof(header)) reader.fail("the file ends inside " + name);
    if (value(header.captured_size) > kMaxPacketSize) reader.fail(name + " is too long");
    if (header.captured_size != header.original_size) reader.fail(name + " was captured in part");
    std::vector<u8> bytes(value(header.captured_size));
    if (reader.read(bytes) != bytes.size()) reader.fail("the file ends inside " + name);

    const Duration time =
        std::chrono::seconds(value(header.seconds)) + unit * value(header.fraction);
    if (packets_.empty()) first = time;
    packets_.push_back({time - first, std::move(bytes)});
  }
}

}  // namespace mlx5_model
