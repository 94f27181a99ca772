# SPDX-License-Identifier: GPL-2.0
"""The manual's lines for UCX and Open MPI, on each card, with Debian 13's and testing's builds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..host.sysroot import GUEST_ROOTS, TESTING
from ..testing import mpi
from ..testing.hostility import SEED
from ..testing.inputs import TOOLS_GUEST
from ..testing.mpi import Case
from ..testing.results import Outcome, Result
from ..testing.suite import Check, Context
from ..vm.machine import CONNECTX_5, CONNECTX_7, NICS, Machine

DEFAULT = False
ORDER = 116
INPUTS = (*TOOLS_GUEST, mpi.PAGE)

_MLX5_MODULE = "usr/lib/*/ucx/libuct_ib_mlx5.so*"
_ALL = (0.99, 1)
# The rank that mpirun starts in its own guest inherits this.
_PROTOCOLS = "UCX_PROTO_INFO=y"
_ON_ONE_HOST = "PRTE_MCA_prte_default_hostfile=/run/mpi-one-host"
_ZERO_COPY = r"\.\.inf \|.*rendezvous zero-copy[^|]*\| rc_mlx5/"


def _line(nic: str) -> str:
    return f"The {NICS[nic]} scheme"


def _direct(nic: str) -> list[Case]:
    return [Case(api, _line(nic), api, environment=_PROTOCOLS, says=_ZERO_COPY)
            for api in ("mpi", "ucp", "put")]


def _special() -> list[Case]:
    return [Case("one host", "Two ranks on one host", environment=_ON_ONE_HOST),
            Case("8 bytes", "Small messages", size=8)]


def _migrating() -> list[Case]:
    line = _line(CONNECTX_5)
    return [Case("DEVX queues", _line(CONNECTX_7), migrates=(0.01, 1)),
            Case("no ODP", line, without="-x UCX_REG_NONBLOCK_MEM_TYPES=host", migrates=(0.01, 1)),
            Case("shared memory", line, environment=_ON_ONE_HOST, migrates=(0.01, 1)),
            Case("eager", line, size=8, migrates=_ALL),
            Case("alltoall", line, "alltoall", migrates=(0.49, 0.51)),
            Case("allreduce", line, "allreduce", migrates=_ALL)]


def _run(context: Context, machine: Machine, cases: list[Case]) -> list[Result]:
    if not any(context.lab.sysroot_with((), context.debian).glob(_MLX5_MODULE)):
        return [Result("all", Outcome.SKIPPED, f"{context.debian}'s UCX is built without mlx5",
                       expected=context.debian == TESTING)]
    return mpi.run(context, machine, cases)


def checks(context: Context) -> Iterator[Check]:
    for debian in GUEST_ROOTS:
        run = partial(_run, replace(context, debian=debian))
        for nic in NICS:
            yield Check(f"{debian}+{nic}",
                        partial(run, Machine(nic=nic, pair=True), [*_direct(nic), *_special()]))
        yield Check(f"{debian}+migrating", partial(run, Machine(pair=True), _migrating()))
    run = partial(_run, context)
    for nic in NICS:
        translated = Machine("host-bridge", iommu=True, nic=nic, hostile=SEED, pair=True)
        yield Check(translated.label, partial(run, translated, _direct(nic)[:1]))
    yield Check("no-route", partial(run, Machine("no-route", pair=True),
                                    [Case("mpi", _line(CONNECTX_5), migrates=_ALL)]))
