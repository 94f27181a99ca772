# SPDX-License-Identifier: GPL-2.0
"""What the lab keeps on the host: its settings, its cache, and the Debian trees that it runs in."""
