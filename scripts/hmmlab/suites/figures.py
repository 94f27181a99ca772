# SPDX-License-Identifier: GPL-2.0
"""The benchmarks that `lab publish` puts into the manual: their counts, never their speeds."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..builds.kernel import AMDGPU, DEFAULT_GPU
from ..testing.inputs import GPU_MODEL, TOOLS_GUEST
from ..testing.results import Outcome, Result, last_lines, verdict
from ..testing.suite import Check, Context, bash

DEFAULT = False
ORDER = 105
INPUTS = (*TOOLS_GUEST, *GPU_MODEL)

VRAM_OVER_LIVE = 1.1
Document = Mapping[str, Any]

# The file tells of every failure.
_MEASURE = """
name=$1; shift
cd /mnt/share
hmm-p2p bench "$@" --json >"$name.json" || true
[[ $1 == pool ]] || hmm-p2p bench report "$name.json" >"$name.txt"
"""


def _name(result: Document) -> str:
    return " ".join(str(result[key]) for key in ("tool", "bytes", "mode", "gpu_touch"))


def _paths(document: Document) -> Iterator[Result]:
    for result in document["results"]:
        counts = {key: result[key] for key in ("messages", "pages_migrated", "stalls",
                                               "payload_bytes_through_ram")}
        if result["mode"] in ("odp-p2p", "dmabuf"):
            yield verdict(f"{_name(result)} runs, and nothing goes to RAM", not result["stalls"]
                          and result["pages_migrated"] == result["payload_bytes_through_ram"] == 0,
                          str(counts))
        elif result["mode"] == "odp-migrate":
            yield verdict(f"{_name(result)} migrates", result["pages_migrated"] > 0, str(counts))
    # That migration can lose every run to a busy GPU is one of the results.
    for failure in document["failures"]:
        yield verdict(f"{_name(failure)} fails only as migration against a busy GPU may",
                      failure["mode"] == "odp-migrate" and failure["gpu_touch"] != "once"
                      and failure["aborted_runs"] > 0, failure["reason"])
    yield verdict("no mode is skipped", not document["skipped"], str(document["skipped"]))


def _pool(document: Document) -> Iterator[Result]:
    for result in document["results"]:
        name, log = f"{result['workload']} {result['mode']}", str(result)
        if result["ran"] or result["mode"] == "odp-p2p" or result["workload"] == "dense":
            yield verdict(f"{name} has no wrong byte", result["wrong_bytes"] == 0, log)
        if result["mode"] == "odp-p2p" and result["ran"]:
            yield verdict(f"{name} needs one registration and one key",
                          result["registrations"] == result["keys_sent"] == 1, log)
            yield verdict(f"{name} holds at most {VRAM_OVER_LIVE} times its live blocks",
                          result["peak_vram_bytes"] <= VRAM_OVER_LIVE * result["peak_live_bytes"],
                          log)


@dataclass(frozen=True)
class Benchmark:
    arguments: str
    judge: Callable[[Document], Iterator[Result]] = _paths
    kernel: str = "patched"
    gpu: str = DEFAULT_GPU


BENCHMARKS = {
    "demo": Benchmark("--preset demo"),
    "demo-stock": Benchmark("--preset demo --modes odp-migrate", kernel="stock"),
    "demo-amdgpu": Benchmark("--preset demo --modes odp-p2p,odp-migrate", gpu=AMDGPU),
    "pool": Benchmark("pool", _pool),
    "transfers": Benchmark("--tools ib_write_bw,ib_read_bw,ib_send_bw,ib_read_lat --sizes 4K,1M "
                           "--depths 1 --gpu-touch 10 --modes odp-p2p,odp-migrate,dmabuf"),
    "parity": Benchmark("--preset parity --rounds 60"),
}


def _run(context: Context, name: str) -> list[Result]:
    benchmark = BENCHMARKS[name]
    context = replace(context, variant=benchmark.kernel, gpu=benchmark.gpu)
    with context.lab.cache.scratch() as share:
        done = context.guest(bash(_MEASURE, name, *benchmark.arguments.split()), share=share,
                             timeout_s=3600)
        files = {path.name: path.read_text() for path in share.iterdir()}
    document = json.loads(files.get(f"{name}.json") or "{}")
    if not document.get("complete"):
        return [Result("the benchmark runs to its end", Outcome.FAILED, last_lines(done.output))]
    return [Result("the benchmark runs to its end", Outcome.PASSED, files=files),
            *benchmark.judge(document)]


def checks(context: Context) -> Iterator[Check]:
    for name in BENCHMARKS:
        yield Check(name, partial(_run, context, name))
