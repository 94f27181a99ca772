# SPDX-License-Identifier: GPL-2.0
"""One module for each suite; testing/suite.py says what it must define."""
