# SPDX-License-Identifier: GPL-2.0
"""What suites are made of, and how their results are read and remembered."""
