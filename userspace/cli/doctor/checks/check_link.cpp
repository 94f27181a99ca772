// SPDX-License-Identifier: GPL-2.0
#include "doctor/checks/checks.hpp"

#include "doctor/devices.hpp"

#include <sstream>

namespace hmm_p2p::doctor {

findings check_link(const machine& facts, const pci_function& device, bool is_gpu) {
  const pci_function& outermost = at_slot(facts, device);
  if (!outermost.link) return {};
  const pcie_link& link = *outermost.link;
  const std::string place =
      &outermost == &device ? "" : " at " + outermost.address + ", the card's own bridge";
  std::ostringstream text;
  text << link.speed << " GT/s x" << link.width;

  if (link.speed >= link.max_speed && link.width >= link.max_width) {
    const bool may_hide_bridges = is_gpu && !device.parent && !device.root_bus &&
                                  is_one_of(device.vendor, {vendor::amd_graphics, vendor::intel});
    if (may_hide_bridges || (is_gpu && facts.is_virtual == true && !device.parent)) {
      return {{"link", status::note,
               text.str() + ", which need not be the slot's link: no bridge above it is shown"}};
    }
    return {{"link", status::ok, text.str() + place}};
  }
  if (link.width < link.max_width) text << " of x" << link.max_width;
  if (link.speed < link.max_speed) text << ", of " << link.max_speed << " GT/s x" << link.max_width;
  text << place;
  if (is_gpu && link.width >= link.max_width) {
    return {{"link", status::note,
             text.str() + ". Not a fault: an idle GPU slows its link to save power"}};
  }
  return {{"link", status::warning, text.str() + ", which limits bandwidth",
           "check what the slot offers"}};
}

}  // namespace hmm_p2p::doctor
