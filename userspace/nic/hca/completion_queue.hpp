// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "hca/completion.hpp"
#include "hca/user_memory.hpp"

namespace mlx5_model {

class Hca;

class CompletionQueue {
 public:
  CompletionQueue(u32 number, Hca& hca, ConstBytes create_command);

  // The most payload that an entry can carry.
  [[nodiscard]] u32 payload_room() const { return ring_.entry_size / 2; }
  [[nodiscard]] u32 uar() const { return uar_; }

  void post(const Completion& completion);
  void arm(u32 consumer, bool solicited_only);
  void resize(ConstBytes context, ConstBytes page_list);

 private:
  struct Ring {
    Ring(ConstBytes context, QueueBuffer memory);

    unsigned log_size;
    u32 entry_size;
    QueueBuffer buffer;
  };

  enum class Armed { no, for_solicited, for_any };

  CompletionQueue(u32 number, Hca& hca, ConstBytes context, QueueMemory memory);

  [[nodiscard]] u32 unread() const;
  [[nodiscard]] bool has_room();
  void write(const Completion& completion);
  void report_overrun();
  void notify();

  u32 number_;
  Hca& hca_;
  Ring ring_;
  u32 eqn_;
  u32 uar_;
  u64 doorbell_record_;
  bool ignores_overrun_;
  bool overrun_ = false;
  u32 producer_ = 0;
  u32 consumer_ = 0;
  u32 after_last_solicited_ = 0;
  Armed armed_ = Armed::no;
};

}  // namespace mlx5_model
