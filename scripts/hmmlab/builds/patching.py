# SPDX-License-Identifier: GPL-2.0
"""The series as it fits the kernel source that the lab builds."""

import functools

from ..series.fit import AlreadyPatched, Fit, fit
from ..support.progress import say
from .base import kernel_base
from .lab import Lab


def fitted(lab: Lab) -> Fit:
    with kernel_base(lab).held(lab) as base:
        return fit(lab.series, base)


@functools.cache
def patching(lab: Lab) -> Fit | None:
    """None for a source that has the series already, and so is built as it is."""
    try:
        result = fitted(lab)
    except AlreadyPatched:
        say("the kernel source already has the series, so the lab applies no patch")
        return None
    for note in result.notes:
        say(note)
    return result


def description(lab: Lab) -> str:
    result = patching(lab)
    return f"Linux {kernel_base(lab).version} with " + (
        f"{len(result.needed.patches)} patches" if result else "its own copy of the series")
