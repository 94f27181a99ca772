# SPDX-License-Identifier: GPL-2.0
"""The lab's unit tests. They need git, but no sysroot, network or guest."""
