# SPDX-License-Identifier: GPL-2.0
"""Plumbing that knows nothing of kernels or guests."""
