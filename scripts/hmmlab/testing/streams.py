# SPDX-License-Identifier: GPL-2.0
"""Runs hmm-p2p stream in a guest, and compares its counts with those expected."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..vm.machine import Machine
from .results import Result, last_lines, verdict
from .suite import Context, bash

PARTS = frozenset({"model", "tools", "tests", "testgpu"})

# Counts by name. A value may be the name of another count.
Expected = Mapping[str, int | str]

# Takes four arguments for each scenario, and leaves N.json, N.status and so on in the share.
_RUN = """
sender=() address=127.0.0.1
if [[ $HOSTNAME == lab1 ]]; then sender=(on lab2) address=lab1; fi
mkfifo /tmp/said
for ((n = 0; $#; n++)); do
    eval "$1"
    { hmm-p2p stream recv --json --listen $address $2 >$n.json && echo 0 || echo $?; } \\
        >$n.status 2>/tmp/said &
    {
        read -r && echo "$REPLY"
        { "${sender[@]}" hmm-p2p stream send $address --json $3 >$n.sender_json && echo 0 ||
            echo $?; } >$n.sender_status </dev/null
        cat
    } </tmp/said
    wait
    eval "$4"
    shift 4
done
"""


@dataclass(frozen=True)
class Scenario:
    name: str
    send: str
    # The receiver's counts and `status`, and the sender's after `sender_`.
    expected: Expected
    receive: str = ""
    # Shell commands, which must succeed.
    before: str = ""
    after: str = ""


def compare(name: str, counts: Mapping[str, int], expected: Expected) -> Result:
    wrong = [f"{key} is {counts.get(key)}, not {value}" for key, value in expected.items()
             if key not in counts
             or counts[key] != (counts.get(value) if isinstance(value, str) else value)]
    return verdict(name, not wrong, "\n".join([*wrong, json.dumps(counts)]))


def _counts(share: Path, index: int) -> dict[str, int]:
    counts = {}
    for end in ("", "sender_"):
        printed = json.loads((share / f"{index}.{end}json").read_text() or "{}")
        printed["status"] = int((share / f"{index}.{end}status").read_text())
        counts.update({end + name: count for name, count in printed.items()})
    return counts


def run_scenarios(context: Context, machine: Machine, scenarios: Sequence[Scenario],
                  bytes_to_gpu: int | None = None) -> list[Result]:
    arguments = [word for scenario in scenarios
                 for word in (scenario.before, scenario.receive, scenario.send, scenario.after)]
    with context.lab.cache.scratch() as share:
        done = context.guest(bash(_RUN, *arguments), machine, parts=PARTS, share=share,
                             timeout_s=3600)
        if done.status:
            return [verdict("run", False, last_lines(done.output))]
        results = [compare(scenario.name, _counts(share, index), scenario.expected)
                   for index, scenario in enumerate(scenarios)]
    if bytes_to_gpu is not None:
        results.append(compare("the NIC's own counts", done.nic_counters,
                               {"payload_to_peer": bytes_to_gpu, "page_faults": 0,
                                "dropped_datagrams": 0}))
    return results
