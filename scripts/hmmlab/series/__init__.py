# SPDX-License-Identifier: GPL-2.0
"""The patches: fitting them to a tree, applying, editing and exporting them."""
