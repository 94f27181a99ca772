# SPDX-License-Identifier: GPL-2.0
"""Finds the kernel's reports of trouble in its console output."""

import re

_TROUBLE = re.compile(
    r"^\[ *\d+\.\d+\] (?:\[ *[CT]\d+\] ?)?(?:"
    r"-+\[ cut here \]-+|BUG:|WARNING:|Oops|kernel BUG at|Kernel panic|UBSAN:|watchdog: BUG:"
    r"|general protection fault|INFO: task .* blocked|rcu: INFO:|INFO: trying to register"
    r"|DMA-API: .*(?:device driver|exceeded|out of memory)|DMAR: \[DMA|Out of memory:"
    r"|amdgpu .* page fault \(src_id:\d+ ring:\d+ vmid:0 "
    r")", re.MULTILINE)
_STALL = re.compile(r"soft lockup|INFO: task .* blocked|rcu: INFO:")
_CUT_HERE = "[ cut here ]"
LINES_BEFORE = 5
LINES_AFTER = 100


def find_trouble(console: str) -> tuple[str, str] | None:
    """The first report's headline, and the report with a little of what came before."""
    found = _TROUBLE.search(console)
    if not found:
        return None
    before = console[:found.start()].splitlines()[-LINES_BEFORE:]
    report = console[found.start():].splitlines()[:LINES_AFTER]
    headline = next((line for line in report if _CUT_HERE not in line), report[0])
    return headline.partition("] ")[2], "\n".join(before + report)


def is_stall(headline: str) -> bool:
    """Whether the report is only one of the kernel's own time limits."""
    return _STALL.search(headline) is not None
