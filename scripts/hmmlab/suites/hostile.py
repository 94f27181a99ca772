# SPDX-License-Identifier: GPL-2.0
"""The verbs tests, stress, streams, test_odp and the doctor on both cards, with --hostile."""

from collections.abc import Iterator
from functools import partial

from ..testing.hostility import SEED
from ..testing.inputs import TOOLS_GUEST
from ..testing.streams import run_scenarios
from ..testing.suite import Check, Context
from ..vm.machine import NICS, Machine
from . import doctor, matrix, stream, stress, test_odp

DEFAULT = False
ORDER = 112
INPUTS = TOOLS_GUEST


def checks(context: Context) -> Iterator[Check]:
    streams = [stream.whole(transport) for transport in stream.TRANSPORTS]
    for nic in NICS:
        plain = Machine(nic=nic, hostile=SEED)
        # The route on which a mapping that goes too early makes the NIC's DMA stray.
        translated = Machine("host-bridge", iommu=True, nic=nic, hostile=SEED)
        yield Check(f"{nic}+verbs", partial(matrix.run, context, plain))
        yield Check(f"{nic}+stress", partial(stress.run, context, plain, stress.OPERATIONS))
        yield Check(f"{nic}+stress+iommu",
                    partial(stress.run, context, translated, stress.OPERATIONS))
        yield Check(f"{nic}+stream", partial(run_scenarios, context, plain, streams))
        yield Check(f"{nic}+test-odp", partial(test_odp.run, context, plain))
        yield Check(f"{nic}+doctor", partial(doctor.run_on_sound_card, context, plain))
