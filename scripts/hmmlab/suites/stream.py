# SPDX-License-Identifier: GPL-2.0
"""hmm-p2p stream over RC and UD: whole streams, and the counts of those that are not."""

from collections.abc import Iterator
from functools import partial

from ..testing.inputs import TOOLS_GUEST
from ..testing.streams import Expected, Scenario, run_scenarios
from ..testing.suite import Check, Context
from ..vm.machine import Machine

DEFAULT = True
ORDER = 75
INPUTS = TOOLS_GUEST

FRAMES = 1000
# Five datagrams, the last of them short.
FRAME_SIZE = 18_000
TRANSPORTS = ("rc", "ud")

# These expect exact counts, so the sender waits for room, however slow the guest is.
_UNPACED = f"--interval 0 --frame-size {FRAME_SIZE}"
_WHOLE: Expected = {"status": 0, "frames_corrupt": 0, "frames_lost": 0, "frames_overrun": 0,
                    "packets_discarded": 0, "sender_status": 0}
_IN_PLACE: Expected = {"pages_migrated": 0, "ring_pages_on_gpu": "ring_pages"}


def whole(transport: str, frames: int = FRAMES, size: int = FRAME_SIZE) -> Scenario:
    return Scenario(f"{transport} {frames} frames",
                    f"--transport {transport} --interval 0 --frames {frames} --frame-size {size}",
                    {**_WHOLE, **_IN_PLACE, "frames_intact": frames,
                     "bytes_intact": frames * size})


def _migrating(transport: str) -> Scenario:
    return Scenario(transport, f"--transport {transport} {_UNPACED} --frames 50",
                    {**_WHOLE, "frames_intact": 50, "ring_pages_on_gpu": 0})


def _mishaps(transport: str) -> Iterator[Scenario]:
    send = f"--transport {transport} {_UNPACED}"
    # On UD the loss moves within the frame, so that later frames wrap around the ring.
    every = {"rc": 4, "ud": 19}[transport]
    yield Scenario(f"{transport} loss", f"{send} --frames 16 --drop-every {every}",
                   {**_WHOLE, **_IN_PLACE, "status": 1, "frames_intact": 12, "frames_lost": 4})
    # The first frame holds the only slot for far longer than the others take to fall due.
    yield Scenario(f"{transport} overrun",
                   f"--transport {transport} --frame-size 64 --frames 5 --interval 0.001",
                   {**_WHOLE, "status": 1, "sender_status": 1, "frames_intact": 1,
                    "frames_overrun": 4, "sender_frames_sent": 1, "sender_frames_overrun": 4},
                   receive="--slots 1 --hold 2000")


def _faults() -> Iterator[Scenario]:
    for transport in TRANSPORTS:
        yield from _mishaps(transport)
    yield Scenario("all frames lost", f"--transport ud {_UNPACED} --frames 3 --drop-every 1",
                   {**_WHOLE, "status": 1, "frames_intact": 0, "frames_lost": 3},
                   receive="--slots 2")
    yield Scenario("writes that never reach the GPU", f"{_UNPACED} --frames 10",
                   {**_WHOLE, "status": 1, "frames_intact": 0, "frames_corrupt": 10},
                   before="mlx5-model-inject mlx5_0 drop-peer-writes",
                   after="mlx5-model-inject mlx5_0")
    yield Scenario("a file into a dma-buf", f"--transport ud {_UNPACED} --input sent",
                   {**_WHOLE, "frames_intact": 12, "bytes_intact": 200_001},
                   receive="--memory dmabuf --output received",
                   before="head -c 200001 /dev/urandom >sent", after="cmp sent received")


def checks(context: Context) -> Iterator[Check]:
    run = partial(run_scenarios, context)
    yield Check("intact", partial(run, Machine(), [whole(transport) for transport in TRANSPORTS],
                                  bytes_to_gpu=len(TRANSPORTS) * FRAMES * FRAME_SIZE))
    yield Check("faults", partial(run, Machine(), list(_faults())))
    yield Check("no-route", partial(run, Machine("no-route"),
                                    [_migrating(transport) for transport in TRANSPORTS],
                                    bytes_to_gpu=0))
