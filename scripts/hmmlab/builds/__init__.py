# SPDX-License-Identifier: GPL-2.0
"""Everything that the lab compiles: kernels, testgpu, the kselftests and user space."""
