# SPDX-License-Identifier: GPL-2.0
"""The lab: builds kernels and programs, and runs them in QEMU guests."""
