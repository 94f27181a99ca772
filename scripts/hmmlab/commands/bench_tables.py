# SPDX-License-Identifier: GPL-2.0
"""The manual's figures from the result files of hmm-p2p bench, bench pool and gpu-costs."""

import json
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from ..suites.figures import Document
from ..support.errors import LabError
from .markdown import paragraph, table

_TOUCHES = {"once": "Once", "10": "10 a second", "1000": "1,000 a second", "infinite": "Throughout"}
_DIRECT, _MIGRATING, _DMABUF = "odp-p2p", "odp-migrate", "dmabuf"
_WORKLOADS = {"elastic": "Elastic", "oversubscribed": "Outgrows VRAM", "dense": "Dense and static"}
_POOLS = {_DIRECT: "one ODP key", "dmabuf-whole": "one dma-buf", "dmabuf-slabs": "dma-buf slabs"}


def _figure(value: float) -> str:
    """Three significant digits or more, as the tools print them."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value))) if value else 0}f}"


def _size(size: int) -> str:
    return f"{size >> 20} MiB" if size >= 1 << 20 else f"{size >> 10} KiB"


def _find(document: Document, **wanted: object) -> Document:
    """A workload's failure if it has one, since the rounds before that would flatter it."""
    for entry in (*document.get("failures", ()), *document["results"]):
        if wanted.items() <= entry.items():
            return dict(entry)
    raise LabError(f"a result file lacks {wanted}")


def _rate(result: Document) -> str:
    if "median" not in result:
        return "fails"
    return "stalls" if result["stalls"] else _figure(result["median"])


def _spread(result: Document) -> str:
    if not _rate(result)[0].isdigit():
        return _rate(result)
    return f"{_rate(result)} ({_figure(result['min'])} to {_figure(result['max'])})"


def _count(key: str) -> Callable[[Document], str]:
    return lambda result: f"{result[key]:,}" if result.get(key) is not None else "-"


def _curve(series: Mapping[str, tuple[Document, str]]) -> str:
    quantities = {
        "Pages migrated": _count("pages_migrated"), "NIC faults": _count("nic_faults"),
        "Messages": _count("messages"),
        "Runs repeated": lambda result: str(result["aborted_runs"] + result["uncalibrated_runs"]),
        "MiB/s (emulated)": _spread}
    return table(["The GPU touches the buffers", *_TOUCHES.values()], (
        [f"{quantity}, {name}",
         *(cell(_find(document, mode=mode, gpu_touch=touch)) for touch in _TOUCHES)]
        for quantity, cell in quantities.items() for name, (document, mode) in series.items()))


def _demo(printed: str) -> str:
    found = re.search(r"^.*by how busy the GPU is\n(?:.+\n)+", printed, re.M)
    if not found:
        raise LabError("the demo's output has no curve")
    return f"```\n{found[0]}```"


def _pool(document: Document, columns: Mapping[str, str]) -> str:
    def cells(result: Document) -> list[str]:
        if not result["ran"]:
            return ["cannot run", *[""] * (len(columns) - 1)]
        return [f"{result[key] / 2 ** 20:,.0f}" if "MiB" in heading else f"{result[key]:,}"
                for heading, key in columns.items()]

    return table(["Pool", *columns], (
        [f"{workload_name}, {pool_name}", *cells(_find(document, workload=workload, mode=mode))]
        for workload, workload_name in _WORKLOADS.items() for mode, pool_name in _POOLS.items()))


def _pool_setting(document: Document) -> str:
    pool = document["pool"]
    reserved = _find(document, workload="elastic")["reserved_bytes"]
    return paragraph(f"The GPU has {_size(pool['vram_bytes'])} of VRAM, and the elastic pool "
                     f"reserves {_size(reserved)}. Blocks are {_size(pool['block_bytes'])}, and "
                     f"slabs are {_size(pool['slab_bytes'])}.")


def _transfers(document: Document) -> str:
    modes = (_DIRECT, _MIGRATING, _DMABUF)
    return table(["Emulated", *(f"`{mode}`" for mode in modes)], (
        [f"`{ours['tool']}`, {_size(ours['bytes'])}, {ours['unit'].replace('us', 'µs')}",
         *(_rate(_find(document, tool=ours["tool"], bytes=ours["bytes"], mode=mode))
           for mode in modes)]
        for ours in document["results"] if ours["mode"] == _DIRECT))


def _parity(document: Document, printed: str) -> str:
    found = re.search(r"round by round.* (\S+)x \((\S+) to (\S+)\)", printed)
    if not found:
        raise LabError("the comparison with dma-buf has no confidence interval")
    ours, theirs = (_find(document, mode=mode) for mode in (_DIRECT, _DMABUF))
    return paragraph(
        f"Over {len(ours['rounds'])} rounds, `odp-p2p` reaches {found[1]} times the emulated "
        f"bandwidth of `dmabuf`, with a 95% confidence interval of {found[2]} to {found[3]}. The "
        f"medians are {_rate(ours)} and {_rate(theirs)} MiB/s.")


def _gpu_costs(machines: Mapping[str, Document]) -> str:
    rows = {"Migration to RAM by CPU faults": ("fault-to-ram", None),
            "Migration back by GPU faults": ("fault-to-gpu", None),
            **{f"Staging in {_size(chunk)} chunks": ("staged", chunk)
               for chunk in (1 << 14, 1 << 16, 1 << 18, 1 << 20, 1 << 22)},
            "One pinned copy to RAM": ("copy-to-ram", None),
            "One pinned copy to the GPU": ("copy-to-gpu", None)}
    return table(["GB/s", *machines], (
        [name, *(_spread({"stalls": False, **_find(costs, operation=operation, chunk_bytes=chunk)})
                 for costs in machines.values())]
        for name, (operation, chunk) in rows.items()))


def blocks(results: Path) -> dict[str, str]:
    files = {path.stem: json.loads(path.read_text()) for path in results.glob("*.json")}
    demo, amdgpu, pool = files["demo"], files["demo-amdgpu"], files["pool"]
    headline = {"Live MiB": "peak_live_bytes", "VRAM MiB": "peak_vram_bytes",
                "Registrations": "registrations", "Keys sent": "keys_sent",
                "Blocks moved": "blocks_moved", "NIC faults": "nic_faults"}
    return {
        "demo": _demo((results / "demo.txt").read_text()),
        "curve": _curve({"`odp-p2p`": (demo, _DIRECT), "`odp-migrate`": (demo, _MIGRATING),
                         "stock": (files["demo-stock"], _MIGRATING)}),
        "curve-amdgpu": _curve({f"`{mode}`": (amdgpu, mode) for mode in (_DIRECT, _MIGRATING)}),
        "pool-headline": _pool(pool, headline),
        "pool": _pool_setting(pool) + "\n\n" + _pool(pool, {
            **headline, "Mean VRAM MiB": "mean_vram_bytes",
            "MiB through RAM": "payload_bytes_through_ram", "Wrong bytes": "wrong_bytes"}),
        "transfers": _transfers(files["transfers"]),
        "parity": _parity(files["parity"], (results / "parity.txt").read_text()),
        "gpu-costs": _gpu_costs({f"Machine {name[-1].upper()}": files[name]
                                 for name in sorted(files) if name.startswith("h200-")})}
