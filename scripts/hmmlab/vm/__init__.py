# SPDX-License-Identifier: GPL-2.0
"""Guests: the machine, QEMU, the device models, and how a run is judged."""
