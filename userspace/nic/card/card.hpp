// SPDX-License-Identifier: GPL-2.0
// The whole card, as one PCI function: the adapter, its Ethernet port if it has one, and the two
// BARs through which the guest reaches them.
#pragma once

#include <memory>

#include "card/device_bar.hpp"
#include "card/register_page.hpp"
#include "device/function.hpp"
#include "ethernet/ethernet_port.hpp"
#include "hca/hca.hpp"

namespace mlx5_model {

class Card : public Function {
 public:
  explicit Card(const Settings& settings);

  void reset() override;
  void set_time(Time now) override { hca_.set_time(now); }
  void run() override;
  [[nodiscard]] Time next_run() const override;

  [[nodiscard]] const Counters& counters() const { return counters_; }
  [[nodiscard]] Hca& hca() { return hca_; }
  [[nodiscard]] bool is_ethernet() const { return ethernet_ != nullptr; }
  // Only an Ethernet card has one.
  [[nodiscard]] const Capture& capture() const { return ethernet_->capture(); }

 private:
  void read_bar(u32 bar, u64 offset, Bytes to) override;
  void write_bar(u32 bar, u64 offset, ConstBytes from) override;

  Counters counters_;
  Hca hca_;
  std::unique_ptr<EthernetPort> ethernet_;
  DeviceBar device_bar_;
  RegisterPage register_page_;
};

}  // namespace mlx5_model
