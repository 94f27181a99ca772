# SPDX-License-Identifier: GPL-2.0
"""hmm-p2p stream with 16 MiB frames, and between two guests."""

from collections.abc import Iterator
from functools import partial

from ..testing.inputs import TOOLS_GUEST
from ..testing.streams import run_scenarios
from ..testing.suite import Check, Context
from ..vm.machine import MIB, Machine
from .stream import FRAMES, FRAME_SIZE, TRANSPORTS, whole

DEFAULT = False
ORDER = 115
INPUTS = TOOLS_GUEST


def checks(context: Context) -> Iterator[Check]:
    run = partial(run_scenarios, context)
    yield Check("pair", partial(run, Machine(pair=True),
                                [whole(transport) for transport in TRANSPORTS],
                                bytes_to_gpu=len(TRANSPORTS) * FRAMES * FRAME_SIZE))
    for transport in TRANSPORTS:
        yield Check(transport, partial(run, Machine(), [whole(transport, size=16 * MIB)],
                                       bytes_to_gpu=FRAMES * 16 * MIB))
