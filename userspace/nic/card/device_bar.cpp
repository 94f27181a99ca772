// SPDX-License-Identifier: GPL-2.0
#include "card/device_bar.hpp"

#include "device/log.hpp"
#include "hca/device_clock.hpp"
#include "hca/hca.hpp"
#include "hca/queue_pair.hpp"

namespace mlx5_model {
namespace {

enum InitSegment : u64 {
  kFirmwareVersion = 0x00,
  kInterfaceVersion = 0x04,
  kCommandQueueHigh = 0x10,
  kCommandQueueLow = 0x14,
  kCommandDoorbell = 0x18,
  kClockHigh = 0x1000,
  kClockLow = 0x1004,
  kHealthCounter = 0x1010,
};

// The minor version, and the major, which tells the card.
constexpr u32 kConnectX5Firmware = 35 << 16 | 16;
constexpr u32 kConnectX7Firmware = 43 << 16 | 28;
constexpr u32 kCommandInterface = 5;

enum Doorbell : u64 { kArmCq = 0x20, kArmEq = 0x40, kUpdateEq = 0x48, kFirstSend = 0x800 };

// The library alternates between two registers, each of which could hold a whole WQE.
constexpr u64 kSendRegisterSize = 0x100;

constexpr Field kWord = bytes_at(0, 4);
constexpr Field kConsumer = bytes_at(1, 3);
constexpr Field kEqn = bytes_at(0, 1);
constexpr Field kSolicitedOnly = bit_at(0, 0);
constexpr Field kCqn = bytes_at(5, 3);
constexpr Field kQpn = bytes_at(4, 3);

}  // namespace

void DeviceBar::read(u64 offset, Bytes to) {
  for (std::size_t i = 0; i < to.size(); i += sizeof(u32)) {
    put(to.subspan(i), kWord, read_word(offset + i));
  }
}

u32 DeviceBar::read_word(u64 offset) {
  switch (offset) {
    case kFirmwareVersion:
      return hca_.settings.profile == Profile::connectx_7 ? kConnectX7Firmware : kConnectX5Firmware;
    case kInterfaceVersion:
      return kCommandInterface << 16;
    case kCommandQueueHigh:
      return command_queue_address_ >> 32;
    case kCommandQueueLow:
      return static_cast<u32>(command_queue_address_) | CommandQueue::kLogSize << 4 |
             CommandQueue::kLogStride;
    case kClockHigh:
      return device_clock() >> 32;
    case kClockLow:
      return static_cast<u32>(device_clock());
    case kHealthCounter:
      return ++health_counter_ & low_bits(24);
    default:
      return 0;
  }
}

void DeviceBar::write(u64 offset, ConstBytes from) {
  const auto page = static_cast<u32>(offset / kPageSize);
  if (page >= Hca::kFirstUar) {
    ring(page, offset % kPageSize, from);
    return;
  }
  for (std::size_t i = 0; i + sizeof(u32) <= from.size(); i += sizeof(u32)) {
    write_word(offset + i, get(from.subspan(i), kWord));
  }
}

void DeviceBar::write_word(u64 offset, u32 value) {
  if (offset == kCommandQueueHigh) {
    command_queue_address_ = u64{value} << 32 | static_cast<u32>(command_queue_address_);
  } else if (offset == kCommandQueueLow) {
    command_queue_address_ =
        (command_queue_address_ & ~low_bits(32)) | (value & ~low_bits(kPageShift));
  } else if (offset == kCommandDoorbell) {
    commands_.ring(command_queue_address_, value);
  }
}

// A process can write only to its own UARs, so a queue obeys only the page that it was given.
void DeviceBar::ring(u32 uar, u64 offset, ConstBytes doorbell) {
  if (offset == kArmEq || offset == kUpdateEq) {
    if (EventQueue* eq = hca_.eqs.find(get(doorbell, kEqn))) {
      eq->ring(get(doorbell, kConsumer), offset == kArmEq);
    }
  } else if (offset == kArmCq) {
    CompletionQueue* cq = hca_.cqs.find(get(doorbell, kCqn));
    if (cq != nullptr && cq->uar() == uar) {
      cq->arm(get(doorbell, kConsumer), get<bool>(doorbell, kSolicitedOnly));
    } else {
      trace("UAR %u cannot arm CQ %#x", uar, get(doorbell, kCqn));
    }
  } else if (offset >= kFirstSend && offset % kSendRegisterSize == 0) {
    const QueuePair* qp = hca_.qps.find(get(doorbell, kQpn));
    if (qp != nullptr && qp->context().uar() == uar) {
      hca_.scheduler.wake(qp->number());
    } else {
      trace("UAR %u cannot ring QP %#x", uar, get(doorbell, kQpn));
    }
  }
}

}  // namespace mlx5_model
