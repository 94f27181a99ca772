// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/bits.hpp"
#include "device/clock.hpp"

struct pcap;

namespace mlx5_model {

// A pcap or pcapng file or pipe, which libpcap reads. Errors are thrown, and name the file.
class CaptureFile {
 public:
  struct Record {
    Duration time;
    ConstBytes bytes;  // valid until the next record is read
    bool is_cut;       // the packet was longer on the wire
  };

  explicit CaptureFile(const std::string& path);

  // One of libpcap's DLT_ values.
  [[nodiscard]] int link_type() const;
  // Empty at the end of the file, also if that comes in the middle of a record.
  [[nodiscard]] std::optional<Record> next();
  [[nodiscard]] bool ended_early() const { return ended_early_; }

  [[noreturn]] void fail(const std::string& cause) const;

 private:
  struct Close {
    void operator()(pcap* reader) const;
  };

  void require_room(u64 size) const;

  std::string path_;
  u64 room_;
  std::unique_ptr<pcap, Close> reader_;
  u64 records_ = 0;
  u64 bytes_ = 0;
  bool ended_early_ = false;
};

}  // namespace mlx5_model
