# SPDX-License-Identifier: GPL-2.0
"""The models' unit tests and their fuzzers, under ASan and UBSan."""

from collections.abc import Iterator
from functools import partial

from ..builds.userspace import Userspace
from ..host.sandbox import Sandbox
from ..support.process import capture, run_step
from ..testing import parsers
from ..testing.inputs import GPU_MODEL
from ..testing.results import Result, verdict, with_status
from ..testing.suite import Check, Context

DEFAULT = False
ORDER = 120
INPUTS = GPU_MODEL
ROUNDS = 1000


def _sanitized(context: Context) -> Sandbox:
    return Userspace(context.lab, frozenset({"model", "tests"}), sanitized=True).sandbox()


def _unit_tests(context: Context, program: str) -> list[Result]:
    status, output = capture(_sanitized(context).command(f"/build/bin/{program}"))
    return with_status(parsers.gtest(output), status, output)


def _fuzz(context: Context, model: str) -> list[Result]:
    run_step(f"fuzzing {model}",
             _sanitized(context).command(f"/build/bin/{model}-fuzzer", str(ROUNDS)),
             context.lab.cache.log(f"fuzz-{model}"))
    return [verdict(f"{ROUNDS} rounds", True)]


def checks(context: Context) -> Iterator[Check]:
    yield Check("unit-tests", partial(_unit_tests, context, "mlx5-model-tests"))
    yield Check("device-tests", partial(_unit_tests, context, "pci-model-tests"))
    yield Check("fuzzer", partial(_fuzz, context, "mlx5-model"))
    yield Check("gpu-unit-tests", partial(_unit_tests, context, "amdgpu-model-tests"))
    yield Check("gpu-fuzzer", partial(_fuzz, context, "amdgpu-model"))
