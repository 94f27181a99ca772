// SPDX-License-Identifier: GPL-2.0
#include "device/vfio_user_server.hpp"

#include <linux/vfio.h>
#include <sys/socket.h>

#include <cstring>
#include <optional>
#include <stdexcept>

#include "device/function.hpp"

namespace pci_model {

struct VfioUserServer::Header {
  u16 id;
  u16 command;
  u32 size;
  u32 flags;
  u32 error;
};

namespace {

enum Command : u16 {
  kVersion = 1,
  kDmaMap = 2,
  kDmaUnmap = 3,
  kGetDeviceInfo = 4,
  kGetRegionInfo = 5,
  kGetIrqInfo = 7,
  kSetIrqs = 8,
  kRegionRead = 9,
  kRegionWrite = 10,
  kDeviceReset = 13,
};

enum HeaderFlag : u32 { kReply = 0x1, kNoReply = 0x10, kError = 0x20 };

struct Version {
  u16 major;
  u16 minor;
};

struct DmaMap {
  u32 argsz;
  u32 flags;
  u64 file_offset;
  u64 address;
  u64 size;
};

struct DmaUnmap {
  u32 argsz;
  u32 flags;
  u64 address;
  u64 size;
};

struct DeviceInfo {
  u32 argsz;
  u32 flags;
  u32 regions;
  u32 interrupts;
};

struct IrqSet {
  u32 argsz;
  u32 flags;
  u32 index;
  u32 start;
  u32 count;
};

struct RegionAccess {
  u64 offset;
  u32 region;
  u32 count;
};

constexpr std::size_t kMaxFds = 16;
constexpr std::size_t kMaxAccess = 4096;
constexpr std::size_t kMaxMessage = 65536;

template <typename T>
std::optional<T> parse(ConstBytes bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

bool is_valid(const RegionAccess& access, const Function& function) {
  const u64 size = function.region_size(access.region);
  return access.count <= kMaxAccess && access.offset <= size &&
         access.count <= size - access.offset;
}

bool means_hangup(int error) { return error == ECONNRESET || error == EPIPE; }

// As send(), with a descriptor unless that is negative.
ssize_t send_with_file(int socket, ConstBytes bytes, int file) {
  iovec data{const_cast<u8*>(bytes.data()), bytes.size()};
  alignas(cmsghdr) std::array<u8, CMSG_SPACE(sizeof(file))> control{};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  if (file >= 0) {
    copy_bytes(control, bytes_of(cmsghdr{CMSG_LEN(sizeof(file)), SOL_SOCKET, SCM_RIGHTS}));
    copy_bytes(tail(control, CMSG_LEN(0)), bytes_of(file));
    message.msg_control = control.data();
    message.msg_controllen = control.size();
  }
  return ::sendmsg(socket, &message, MSG_NOSIGNAL);
}

}  // namespace

VfioUserServer::VfioUserServer(UniqueFd socket, Function& function)
    : socket_(std::move(socket)), function_(function), input_(2 * kMaxMessage) {}

// The kernel ends a read with the data that carried descriptors, which tells whose they are.
bool VfioUserServer::receive() {
  iovec room{&input_[input_size_], input_.size() - input_size_};
  alignas(cmsghdr) std::array<u8, CMSG_SPACE(kMaxFds * sizeof(int))> control{};
  msghdr message{};
  message.msg_iov = &room;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  const ssize_t size = ::recvmsg(fd(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size == 0 || (size < 0 && means_hangup(errno))) return false;
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return true;
  if (size < 0) throw_errno("cannot read from the vfio-user client");
  input_size_ += size;

  const cmsghdr* rights = CMSG_FIRSTHDR(&message);
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    const ConstBytes numbers(CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    for (std::size_t i = 0; const auto number = parse<int>(tail(numbers, i)); i += sizeof(int)) {
      fds_.emplace_back(*number);
    }
    fds_end_ = input_size_;
  }
  return true;
}

bool VfioUserServer::serve() {
  if (!receive()) return false;
  const ConstBytes input(input_.data(), input_size_);
  std::size_t start = 0;
  while (const auto header = parse<Header>(tail(input, start))) {
    if (header->size < sizeof(Header) || header->size > kMaxMessage) {
      throw std::runtime_error("the client does not speak vfio-user: it sent a message of " +
                               std::to_string(header->size) + " bytes");
    }
    const std::size_t end = start + header->size;
    if (end > input.size()) break;
    std::vector<UniqueFd> fds;
    if (fds_end_ <= end) fds.swap(fds_);
    const ConstBytes body = input.first(end).subspan(start + sizeof(Header));
    if (!answer(*header, body, fds)) return false;
    start = end;
  }
  std::memmove(input_.data(), input_.data() + start, input_size_ - start);
  input_size_ -= start;
  fds_end_ -= std::min(fds_end_, start);
  return true;
}

bool VfioUserServer::answer(const Header& header, ConstBytes body, std::span<UniqueFd> fds) {
  reply_.resize(sizeof(Header));
  reply_file_ = -1;
  const int error = dispatch(header.command, body, fds);
  if ((header.flags & kNoReply) != 0) return true;

  if (error != 0) reply_.resize(sizeof(Header));
  const Header reply{header.id, header.command, static_cast<u32>(reply_.size()),
                     error != 0 ? kReply | kError : kReply, static_cast<u32>(error)};
  copy_bytes(reply_, bytes_of(reply));
  for (ConstBytes rest = reply_; !rest.empty();) {
    const ssize_t sent = send_with_file(fd(), rest, std::exchange(reply_file_, -1));
    if (sent < 0 && means_hangup(errno)) return false;
    if (sent < 0) throw_errno("cannot write to the vfio-user client");
    rest = rest.subspan(sent);
  }
  return true;
}

int VfioUserServer::dispatch(u16 command, ConstBytes body, std::span<UniqueFd> fds) {
  switch (command) {
    case kVersion:
      return negotiate_version(body);
    case kDmaMap:
      return map_dma(body, fds);
    case kDmaUnmap:
      return unmap_dma(body);
    case kGetDeviceInfo:
      return describe_device();
    case kGetRegionInfo:
      return describe_region(body);
    case kGetIrqInfo:
      return describe_interrupts(body);
    case kSetIrqs:
      return set_interrupts(body, fds);
    case kRegionRead:
      return read_region(body);
    case kRegionWrite:
      return write_region(body);
    case kDeviceReset:
      function_.reset();
      return 0;
    default:
      return ENOTSUP;
  }
}

int VfioUserServer::negotiate_version(ConstBytes body) {
  const auto version = parse<Version>(body);
  if (!version || version->major != 0) return ENOTSUP;
  const std::string capabilities = R"({"capabilities":{"max_msg_fds":)" + std::to_string(kMaxFds) +
                                   R"(,"max_data_xfer_size":)" + std::to_string(kMaxAccess) + "}}";
  append(bytes_of(Version{0, 0}));
  reply_.insert(reply_.end(), capabilities.begin(), capabilities.end());
  reply_.push_back(0);
  return 0;
}

int VfioUserServer::map_dma(ConstBytes body, std::span<UniqueFd> fds) {
  const auto map = parse<DmaMap>(body);
  if (!map) return EINVAL;
  const int file = fds.empty() ? -1 : fds.front().get();
  const bool writable = (map->flags & VFIO_DMA_MAP_FLAG_WRITE) != 0;
  const bool mapped =
      function_.fabric().map(map->address, map->size, file, map->file_offset, writable);
  return mapped ? 0 : EINVAL;
}

int VfioUserServer::unmap_dma(ConstBytes body) {
  const auto unmap = parse<DmaUnmap>(body);
  if (!unmap) return EINVAL;
  if ((unmap->flags & VFIO_DMA_UNMAP_FLAG_ALL) != 0) {
    function_.fabric().unmap_all();
  } else {
    function_.fabric().unmap(unmap->address, unmap->size);
  }
  append(bytes_of(*unmap));
  return 0;
}

int VfioUserServer::describe_device() {
  append(bytes_of(DeviceInfo{sizeof(DeviceInfo), VFIO_DEVICE_FLAGS_RESET | VFIO_DEVICE_FLAGS_PCI,
                             VFIO_PCI_NUM_REGIONS, VFIO_PCI_NUM_IRQS}));
  return 0;
}

int VfioUserServer::describe_region(ConstBytes body) {
  const auto query = parse<vfio_region_info>(body);
  if (!query || query->index >= VFIO_PCI_NUM_REGIONS) return EINVAL;
  vfio_region_info info{};
  info.argsz = sizeof(info);
  info.index = query->index;
  info.size = function_.region_size(query->index);
  if (info.size != 0) info.flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
  reply_file_ = function_.region_file(query->index);
  if (reply_file_ >= 0) info.flags |= VFIO_REGION_INFO_FLAG_MMAP;
  append(bytes_of(info));
  return 0;
}

int VfioUserServer::describe_interrupts(ConstBytes body) {
  const auto query = parse<vfio_irq_info>(body);
  if (!query || query->index >= VFIO_PCI_NUM_IRQS) return EINVAL;
  // A model never signals an error, but QEMU warns about a device that cannot.
  const u32 count = query->index == VFIO_PCI_MSIX_IRQ_INDEX  ? function_.interrupts().vectors()
                    : query->index == VFIO_PCI_ERR_IRQ_INDEX ? 1
                                                             : 0;
  append(
      bytes_of(vfio_irq_info{sizeof(vfio_irq_info), VFIO_IRQ_INFO_EVENTFD, query->index, count}));
  return 0;
}

int VfioUserServer::set_interrupts(ConstBytes body, std::span<UniqueFd> fds) {
  const auto set = parse<IrqSet>(body);
  if (!set) return EINVAL;
  if (set->index != VFIO_PCI_MSIX_IRQ_INDEX) return 0;
  if (u64{set->start} + set->count > function_.interrupts().vectors()) return EINVAL;
  if ((set->flags & VFIO_IRQ_SET_ACTION_TRIGGER) == 0) return ENOTSUP;
  if (set->count == 0) function_.interrupts().disconnect_all();
  for (u32 i = 0; i < set->count; ++i) {
    function_.interrupts().connect(set->start + i, i < fds.size() ? std::move(fds[i]) : UniqueFd());
  }
  return 0;
}

int VfioUserServer::read_region(ConstBytes body) {
  const auto access = parse<RegionAccess>(body);
  if (!access || !is_valid(*access, function_)) return EINVAL;
  append(bytes_of(*access));
  reply_.resize(reply_.size() + access->count);
  function_.read(access->region, access->offset, Bytes(reply_).last(access->count));
  return 0;
}

int VfioUserServer::write_region(ConstBytes body) {
  const auto access = parse<RegionAccess>(body);
  const ConstBytes data = tail(body, sizeof(RegionAccess));
  if (!access || !is_valid(*access, function_) || data.size() != access->count) return EINVAL;
  function_.write(access->region, access->offset, data);
  append(bytes_of(*access));
  return 0;
}

}  // namespace pci_model
