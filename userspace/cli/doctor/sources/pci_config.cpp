// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/pci_config.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/file_descriptor.hpp>

#include "doctor/devices.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdarg>
#include <cstdio>
#include <memory>

extern "C" {
#include <pci/pci.h>
}

namespace hmm_p2p::doctor {
namespace {

constexpr int header_end = 0x40;
constexpr int conventional_end = 0x100;
constexpr int extended_end = 0x1000;
constexpr int ats_control = 6;
constexpr unsigned ats_enabled = 0x8000;
constexpr std::uint64_t smallest_resizable_bar = 1 << 20;

/// libpci requires that this does not return.
[[gnu::noreturn, gnu::format(printf, 1, 2)]] void fail(char* format, ...) {
  std::array<char, 256> message{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
  throw std::runtime_error(std::string("libpci: ") + message.data());
}

void stay_silent(char* /*format*/, ...) {}

class pci_bus {
 public:
  explicit pci_bus(unsigned method, std::string dump_path = {}) {
    access_->method = method;
    access_->error = fail;
    access_->warning = stay_silent;
    std::string parameter = "dump.name";
    if (!dump_path.empty()) pci_set_param(access_.get(), parameter.data(), dump_path.data());
    pci_init(access_.get());
    pci_scan_bus(access_.get());
    for (pci_dev* device = access_->devices; device != nullptr; device = device->next) {
      devices_[pci_address(device->domain, device->bus, device->dev, device->func)] = device;
    }
  }

  [[nodiscard]] pci_dev* find(const std::string& address) const {
    const auto found = devices_.find(address);
    return found == devices_.end() ? nullptr : found->second;
  }

  [[nodiscard]] std::string name_of(const pci_function& function) const {
    std::array<char, 256> room{};
    const char* name =
        pci_lookup_name(access_.get(), room.data(), room.size(),
                        PCI_LOOKUP_VENDOR | PCI_LOOKUP_DEVICE, function.vendor, function.device);
    return name != nullptr ? name : "";
  }

 private:
  std::unique_ptr<pci_access, void (*)(pci_access*)> access_{pci_alloc(), pci_cleanup};
  std::map<std::string, pci_dev*> devices_;
};

bool readable_up_to(pci_dev* device, int end) {
  std::array<u8, 4> last{};
  return pci_read_block(device, end - static_cast<int>(last.size()), last.data(), last.size()) != 0;
}

/// The offset of a capability whose first `length` bytes are within config space.
std::optional<int> capability(pci_dev* device, unsigned id, unsigned type, unsigned length) {
  const pci_cap* found = pci_find_cap(device, id, type);
  if (found == nullptr || found->addr + length > extended_end) return std::nullopt;
  return found->addr;
}

double link_speed(unsigned code) {
  constexpr std::array speeds{0.0, 2.5, 5.0, 8.0, 16.0, 32.0, 64.0};
  return code < speeds.size() ? speeds.at(code) : 0;
}

void decode_express(pci_dev* device, int at, unplaced_function& function) {
  const unsigned best = pci_read_long(device, at + PCI_EXP_LNKCAP);
  const unsigned now = pci_read_word(device, at + PCI_EXP_LNKSTA);
  function.port_type = (pci_read_word(device, at + PCI_EXP_FLAGS) & PCI_EXP_FLAGS_TYPE) >> 4;
  function.facts.relaxed_ordering =
      (pci_read_word(device, at + PCI_EXP_DEVCTL) & PCI_EXP_DEVCTL_RELAXED) != 0;
  if ((now & PCI_EXP_LNKSTA_WIDTH) == 0) return;
  function.facts.link = {link_speed(now & PCI_EXP_LNKSTA_SPEED),
                         link_speed(best & PCI_EXP_LNKCAP_SPEED), (now & PCI_EXP_LNKSTA_WIDTH) >> 4,
                         (best & PCI_EXP_LNKCAP_WIDTH) >> 4};
}

/// Each entry is a word of supported sizes from bit 4 on, then a control word. The first control
/// word has the number of entries in bits 5 to 7, and each has the current size in bits 8 to 13.
void decode_resizable_bars(pci_dev* device, int at, pci_function& function) {
  constexpr int entry_size = 8;
  const unsigned entries = pci_read_long(device, at + entry_size) >> 5 & 7;
  for (unsigned i = 0; i < entries && at + 4 + entry_size <= extended_end; ++i, at += entry_size) {
    const std::uint32_t supported = pci_read_long(device, at + 4) >> 4;
    const unsigned current = pci_read_long(device, at + entry_size) >> 8 & 0x3f;
    if (current >= 32) continue;
    function.bar_size = std::max(function.bar_size.value_or(0), smallest_resizable_bar << current);
    function.bar_limit = std::max(function.bar_limit.value_or(0),
                                  smallest_resizable_bar * std::bit_floor(supported));
  }
}

void decode(pci_dev* device, unplaced_function& function) {
  pci_function& facts = function.facts;
  if (!readable_up_to(device, header_end)) return;
  pci_fill_info(device, PCI_FILL_IDENT | PCI_FILL_CLASS);
  facts.vendor = device->vendor_id;
  facts.device = device->device_id;
  facts.class_id = device->device_class;
  if ((pci_read_byte(device, PCI_HEADER_TYPE) & 0x7f) == PCI_HEADER_TYPE_BRIDGE) {
    function.secondary_bus = pci_read_byte(device, PCI_SECONDARY_BUS);
  }

  if (!readable_up_to(device, conventional_end)) return;
  if (const auto express = capability(device, PCI_CAP_ID_EXP, PCI_CAP_NORMAL, 20)) {
    decode_express(device, *express, function);
    if (!readable_up_to(device, extended_end)) return;
  }

  const auto acs = capability(device, PCI_EXT_CAP_ID_ACS, PCI_CAP_EXTENDED, 8);
  facts.acs = acs ? acs_state::present : acs_state::absent;
  facts.acs_control = acs ? pci_read_word(device, *acs + PCI_ACS_CTRL) : 0;
  const auto ats = capability(device, PCI_EXT_CAP_ID_ATS, PCI_CAP_EXTENDED, 8);
  facts.ats = ats && (pci_read_word(device, *ats + ats_control) & ats_enabled) != 0;
  facts.bar_limit = 0;
  if (const auto bars = capability(device, PCI_EXT_CAP_ID_REBAR, PCI_CAP_EXTENDED, 12)) {
    decode_resizable_bars(device, *bars, facts);
  }
}

void read_kernels_view(pci_dev* device, pci_function& function) {
  pci_fill_info(device, PCI_FILL_BASES | PCI_FILL_SIZES | PCI_FILL_DRIVER);
  if (const char* driver = pci_get_string_property(device, PCI_FILL_DRIVER)) {
    function.driver = driver;
  }
  for (std::size_t bar = 0; bar < std::size(device->size); ++bar) {
    if (device->size[bar] == 0 || (device->base_addr[bar] & PCI_BASE_ADDRESS_SPACE_IO) != 0)
      continue;
    function.bar_size = std::max<std::uint64_t>(function.bar_size.value_or(0), device->size[bar]);
  }
}

}  // namespace

void read_live_config(std::vector<pci_function>& functions) {
  if (functions.empty()) return;
  const pci_bus bus(PCI_ACCESS_SYS_BUS_PCI);
  for (pci_function& function : functions) {
    pci_dev* device = bus.find(function.address);
    if (device == nullptr) continue;
    unplaced_function decoded{function, {}, {}};
    decode(device, decoded);
    function = decoded.facts;
    if (!readable_up_to(device, conventional_end)) function.acs = acs_state::unreadable;
    read_kernels_view(device, function);
    function.description = bus.name_of(function);
  }
}

void read_dumped_config(const std::string& dump, std::vector<unplaced_function>& functions) {
  // libpci takes a dump only by its path.
  const file_descriptor file(::memfd_create("lspci", MFD_CLOEXEC));
  if (::write(file.get(), dump.data(), dump.size()) != static_cast<ssize_t>(dump.size())) {
    throw_errno("hand the dump to libpci");
  }
  const pci_bus bus(PCI_ACCESS_DUMP, "/proc/self/fd/" + std::to_string(file.get()));
  for (unplaced_function& function : functions) {
    if (pci_dev* device = bus.find(function.facts.address)) decode(device, function);
  }
}

}  // namespace hmm_p2p::doctor
