# SPDX-License-Identifier: GPL-2.0
"""Stock UCX and Open MPI between the GPUs of two guests, with both rendezvous schemes."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from ..testing.inputs import TOOLS_GUEST
from ..testing.results import Result, last_lines, verdict
from ..testing.streams import PARTS
from ..testing.suite import Check, Context, bash
from ..vm.machine import MIB, Machine

DEFAULT = False
ORDER = 116
INPUTS = TOOLS_GUEST

# How UCX_PROTO_INFO names each scheme.
SCHEMES = {"get_zcopy": "zero-copy read from remote", "put_zcopy": "write to remote"}
APIS = ("mpi", "ucp")
RANKS, MESSAGES = 2, 16

_RUN = """
for api; do
    echo "== $api"
    mpirun-pair -x UCX_RNDV_SCHEME="$SCHEME" -x UCX_PROTO_INFO=y hmm-p2p-exchange "$api"
done
"""
_RANK = re.compile(r"rank \d: (\d+) of \d+ messages intact, (\d+) of (\d+) pages on the GPU, "
                   r"(\d+) migrated")


def _judge(api: str, output: str, scheme: str, direct: bool) -> Iterator[Result]:
    ranks = [tuple(map(int, found)) for found in _RANK.findall(output)]
    log = "\n".join(found[0] for found in _RANK.finditer(output)) or last_lines(output)
    yield verdict(f"{api}: the bytes", [rank[0] for rank in ranks] == [MESSAGES] * RANKS, log)
    stayed = [on_gpu == pages and migrated == 0 for _, on_gpu, pages, migrated in ranks]
    yield verdict(f"{api}: the pages {'stay' if direct else 'migrate'}",
                  stayed == [direct] * RANKS, log)
    chosen = "\n".join(line for line in output.splitlines()
                       if "..inf" in line and "rendezvous" in line)
    used = [name for name, words in SCHEMES.items() if words in chosen]
    yield verdict(f"{api}: the protocol", used == [scheme], chosen)


def adds_up(counts: Mapping[str, int], payload: int, direct: bool) -> bool:
    read, written = counts["payload_from_peer"], counts["payload_to_peer"]
    if not direct:
        return read == written == 0
    # A packet that meets a page fault at the far end is read again. UCX's own messages come from
    # RAM, and together they are smaller than one of ours.
    return (written == payload <= read <= payload + counts["payload_resent"]
            and counts["payload_from_ram"] < MIB)


def _run(context: Context, topology: str, scheme: str) -> list[Result]:
    direct = topology != "no-route"
    done = context.guest(["env", f"SCHEME={scheme}", *bash(_RUN, *APIS)],
                         Machine(topology, pair=True), parts=PARTS)
    if done.status:
        return [verdict("run", False, last_lines(done.output))]
    outputs = re.split(r"^== \w+$", done.output, flags=re.MULTILINE)[1:]
    results = [result for api, output in zip(APIS, outputs, strict=True)
               for result in _judge(api, output, scheme, direct)]
    payload = len(APIS) * RANKS * MESSAGES * MIB
    return [*results, verdict("the NICs' own counts", adds_up(done.nic_counters, payload, direct),
                              f"for {payload} bytes: {done.nic_counters}")]


def checks(context: Context) -> Iterator[Check]:
    for topology in ("switch", "no-route"):
        for scheme in SCHEMES:
            yield Check(f"{topology}+{scheme}", partial(_run, context, topology, scheme))
