// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <map>
#include <unordered_map>

#include "device/clock.hpp"
#include "hca/event_queue.hpp"
#include "hca/key_table.hpp"

namespace mlx5_model {

class Hca;
class FaultSlot;

// An access that met an absent page. The transport scheme reports the work request and how far it
// got; the memory scheme reports only the page.
struct PageFault {
  enum class Type : u8 {
    shared_receive = 0,
    send_or_write = 1,
    receive = 2,
    read_or_atomic = 3,
    remote_read = 4,
    remote_write = 6,
  };

  Type type;
  AbsentPage page;
  u32 bytes_committed = 0;
  u32 packet_size = 0;
  u32 queue = 0;      // of a local access
  u16 wqe_index = 0;  // of a local access
  Segment remote{};   // the whole of a remote access
};

// The faults that the driver has yet to answer, by token.
class PageFaultUnit {
 public:
  explicit PageFaultUnit(Hca& hca) : hca_(hca) {}

  // Returns the token, or 0 if no event queue takes faults.
  [[nodiscard]] u64 report(const PageFault& fault, FaultSlot& slot);
  void forget(u64 token) { waiting_.erase(token); }
  void resume(u64 token, bool error);
  // Takes Inject bits.
  void inject(u64 faults) { injected_ = faults; }

  // Posts the events that were held back and are now due.
  void run();
  [[nodiscard]] Time next_run() const { return unsent_.empty() ? kNever : unsent_.begin()->first; }
  void drop_unsent() { unsent_.clear(); }

 private:
  [[nodiscard]] u64 next_token();

  Hca& hca_;
  u64 injected_ = kInjectNothing;
  u64 last_number_ = 0;
  std::unordered_map<u64, FaultSlot*> waiting_;
  std::multimap<Time, Event> unsent_;
};

// A requester or a responder has one fault open at a time.
class FaultSlot {
 public:
  FaultSlot(Hca& hca, u32 qpn) : hca_(hca), qpn_(qpn) {}
  FaultSlot(const FaultSlot&) = delete;
  FaultSlot& operator=(const FaultSlot&) = delete;
  ~FaultSlot();

  [[nodiscard]] bool is_open() const { return token_ != 0; }
  // False if the driver has just refused this very page.
  [[nodiscard]] bool raise(const PageFault& fault);
  void resume(bool error);
  void note_progress() { refused_ = false; }

 private:
  Hca& hca_;
  u32 qpn_;
  u64 token_ = 0;
  AbsentPage page_;
  bool refused_ = false;
};

}  // namespace mlx5_model
