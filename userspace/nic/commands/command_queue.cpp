// SPDX-License-Identifier: GPL-2.0
#include "commands/command_queue.hpp"

#include "commands/command.hpp"
#include "hca/hca.hpp"

namespace mlx5_model {

enum class CommandQueue::Delivery : u8 {
  ok = 0x0,
  bad_output_pointer = 0x4,
  bad_input_pointer = 0x5,
  bad_input_length = 0x7,
  bad_output_length = 0x8,
};

namespace {

constexpr Field kInputLength = bytes_at(4, 4);
constexpr Field kInputMailbox = bytes_at(8, 8);
constexpr Field kInput = bytes_at(16, 16);
constexpr Field kOutput = bytes_at(32, 16);
constexpr Field kOutputMailbox = bytes_at(48, 8);
constexpr Field kOutputLength = bytes_at(56, 4);
constexpr Field kOwnedByDevice = bit_at(63, 0);
constexpr std::size_t kStatusByte = 63;
constexpr std::size_t kInlineSize = 16;

constexpr std::size_t kMailboxData = 512;
constexpr Field kNextMailbox = bytes_at(560, 8);

constexpr std::size_t kMinLength = 8;
constexpr std::size_t kMaxLength = 16 << 20;

constexpr Field kCompletedEntries = bytes_at(32, 4);

}  // namespace

void CommandQueue::ring(u64 queue_address, u32 entries) {
  // The driver polls for the commands that create and destroy its command event queue.
  const bool had_subscriber = hca_.has_subscriber(EventType::command);
  for (unsigned i = 0; i < 1U << kLogSize; ++i) {
    if ((entries >> i & 1) != 0) execute_entry(queue_address + (u64{i} << kLogStride));
  }
  if (!had_subscriber) return;
  Event event(EventType::command);
  put(event.bytes, kCompletedEntries, entries);
  hca_.post_event(event);
}

void CommandQueue::execute_entry(u64 address) {
  std::array<u8, 1 << kLogStride> entry{};
  if (!hca_.fabric.read(address, entry) || !get<bool>(entry, kOwnedByDevice)) return;
  const Delivery delivery = deliver(entry);
  hca_.fabric.write(address + kOutput.first_byte(), part(entry, kOutput));
  hca_.fabric.publish(address + kStatusByte, static_cast<u8>(delivery) << 1);
}

CommandQueue::Delivery CommandQueue::deliver(Bytes entry) {
  const std::size_t input_length = get(entry, kInputLength);
  const std::size_t output_length = get(entry, kOutputLength);
  if (input_length < kMinLength || input_length > kMaxLength) return Delivery::bad_input_length;
  if (output_length < kMinLength || output_length > kMaxLength) return Delivery::bad_output_length;

  std::vector<u8> input(input_length);
  copy_bytes(input, part(entry, kInput));
  if (!read_mailboxes(get<u64>(entry, kInputMailbox), tail(input, kInlineSize))) {
    return Delivery::bad_input_pointer;
  }
  std::vector<u8> output(output_length);
  execute_command({hca_, ethernet_, input, output});
  copy_bytes(part(entry, kOutput), output);
  return write_mailboxes(get<u64>(entry, kOutputMailbox), tail(output, kInlineSize))
             ? Delivery::ok
             : Delivery::bad_output_pointer;
}

bool CommandQueue::read_mailboxes(u64 address, Bytes to) {
  std::array<u8, kNextMailbox.end_byte()> mailbox{};
  for (; !to.empty(); to = tail(to, kMailboxData)) {
    if (address == 0 || !hca_.fabric.read(address, mailbox)) return false;
    copy_bytes(to, Bytes(mailbox).first(kMailboxData));
    address = get<u64>(mailbox, kNextMailbox);
  }
  return true;
}

bool CommandQueue::write_mailboxes(u64 address, ConstBytes from) {
  std::array<u8, kNextMailbox.end_byte()> mailbox{};
  for (; !from.empty(); from = tail(from, kMailboxData)) {
    if (address == 0 || !hca_.fabric.read(address, mailbox)) return false;
    hca_.fabric.write(address, from.first(std::min(from.size(), kMailboxData)));
    address = get<u64>(mailbox, kNextMailbox);
  }
  return true;
}

}  // namespace mlx5_model
