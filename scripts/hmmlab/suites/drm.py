# SPDX-License-Identifier: GPL-2.0
"""xe's SVM libraries, drm_gpusvm and drm_pagemap, on the test GPU, also with KASAN and lockdep."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..builds.kernel import DRM
from ..testing import differences
from ..testing.inputs import KSELFTESTS, VERBS_GUEST
from ..testing.results import Result
from ..testing.suite import Check, Context
from ..vm.machine import Machine
from . import kselftests, stress

DEFAULT = False
ORDER = 150
INPUTS = (*KSELFTESTS, *VERBS_GUEST)
SOAK_OPERATIONS = 100_000
DEBUG_OPERATIONS = 2_000


def _scenarios(context: Context) -> list[Result]:
    chosen = context.environment.get("GTEST_FILTER")
    return kselftests.run(context, Machine(), "drm", *(["-t", chosen] if chosen else []))


def checks(context: Context) -> Iterator[Check]:
    context = replace(context, gpu=DRM)
    debug = replace(context.on("debug"), wrapper=("leak-check",))
    yield Check("back-end", partial(context.gtest, "hmm-p2p-conformance-tests"))
    yield Check("scenarios", partial(_scenarios, context))
    yield Check("verbs", partial(differences.verbs_tests, context, Machine()))
    yield Check("soak", partial(stress.run, context, Machine(), SOAK_OPERATIONS))
    yield Check("debug+scenarios", partial(_scenarios, debug))
    yield Check("debug+stress", partial(stress.run, debug, Machine(), DEBUG_OPERATIONS))
