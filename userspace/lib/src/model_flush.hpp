// SPDX-License-Identifier: GPL-2.0
#pragma once

namespace hmm_p2p {

/// On hardware, a GPU's flush pushes the NIC's writes ahead of it through PCIe. In QEMU the two
/// share no bus, so the back ends that run there also tell each mlx5-model that queues its writes.
/// Does nothing on a machine without one.
void land_model_writes();

}  // namespace hmm_p2p
