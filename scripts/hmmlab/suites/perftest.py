# SPDX-License-Identifier: GPL-2.0
"""Debian's ib_send_bw on UD with an SRQ, whose receives run past the end of their region."""

from collections.abc import Iterator
from functools import partial

from ..testing.inputs import NIC_GUEST
from ..testing.results import Result, last_lines, verdict
from ..testing.streams import compare
from ..testing.suite import Check, Context, bash
from ..vm.machine import NICS, Machine

DEFAULT = True
ORDER = 61
INPUTS = NIC_GUEST

# Fewer than the server posts receives for at the start, so that none can be dropped.
MESSAGES = 100
SIZE = 4096
PAGING = ("", "--odp")

_RUN = """
port=19200
for paging; do
    send="timeout 300 ib_send_bw -c UD --use-srq -F -n $messages -s $size -p $((++port)) $paging"
    $send &
    until grep -q ":$(printf %04X $port) 00000000:0000 0A" /proc/net/tcp; do
        kill -0 $!
        sleep 0.1
    done
    if $send 127.0.0.1 && wait $!; then echo "passed [$paging]"; fi
done
"""


def _run(context: Context, machine: Machine) -> list[Result]:
    done = context.guest(bash(f"messages={MESSAGES} size={SIZE}{_RUN}", *PAGING), machine,
                         parts=frozenset({"model"}))
    return [*(verdict(paging or "pinned", f"passed [{paging}]" in done.output,
                      last_lines(done.output)) for paging in PAGING),
            compare("the NIC's own counts", done.nic_counters,
                    {"payload_to_ram": len(PAGING) * MESSAGES * SIZE, "dropped_datagrams": 0})]


def checks(context: Context) -> Iterator[Check]:
    for nic in NICS:
        yield Check(nic, partial(_run, context, Machine(nic=nic)), default=nic == Machine().nic)
