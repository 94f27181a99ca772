# SPDX-License-Identifier: GPL-2.0
"""hmm-p2p run, status and bench: their counts, formats and errors, never a speed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..host.sysroot import TESTING
from ..testing import parsers
from ..testing.inputs import TOOLS_GUEST
from ..testing.results import Result, with_status
from ..testing.suite import Check, Context, bash
from ..vm.machine import Machine

DEFAULT = True
ORDER = 75
INPUTS = TOOLS_GUEST

_RUN = """
cd /repo/userspace/cli/tests/guest
exec python3 -B -m unittest --verbose "$@"
"""


def run(context: Context, *modules: str, machine: Machine = Machine()) -> list[Result]:
    done = context.guest(bash(_RUN, *modules), machine)
    return with_status(parsers.unittest(done.output), done.status, done.output)


def checks(context: Context) -> Iterator[Check]:
    yield Check("run", partial(run, context, "test_run"))
    yield Check("run-regions", partial(run, context, "test_run_regions"))
    yield Check("run-endings", partial(run, context, "test_run_endings"), default=False)
    yield Check("run-mpi", partial(run, context, "test_elsewhere.Pair", machine=Machine(pair=True)),
                default=False)
    yield Check("run-new-verbs", partial(run, replace(context, debian=TESTING),
                                         "test_elsewhere.NewVerbs"), default=False)
    yield Check("bench", partial(run, context, "test_bench"))
    yield Check("pool", partial(run, context, "test_pool"))
    yield Check("asking", partial(run, context, "test_asking"))
    yield Check("status", partial(run, context, "test_status"), default=False)
    yield Check("no-route", partial(run, context, "test_elsewhere.NoRoute",
                                    machine=Machine("no-route")), default=False)
    yield Check("stock", partial(run, context.on("stock"), "test_elsewhere.StockKernel"),
                default=False)
