# SPDX-License-Identifier: GPL-2.0
"""lab vm"""

import argparse
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from ..builds import kconfig
from ..builds.image import ALL_PARTS, Image, build_image_for
from ..builds.kernel import AMDGPU, DEFAULT_GPU, GPU_KINDS, VARIANTS, kernel
from ..builds.lab import Lab
from ..host.sysroot import GUEST_ROOTS, SUITE
from ..support.errors import LabError
from ..vm.accelerator import require_kvm
from ..vm.job import Job, sink
from ..vm.machine import FAULT_SCHEMES, NICS, TOPOLOGIES, Machine
from ..vm.pair import run_guests

HELP = "boot a guest, for a shell or for one command"
SMALLEST_MEMORY_MIB = 256
MOST_CPUS = 8
LONGEST_GAP_S = 86_400


def memory_mib(text: str) -> int:
    found = re.fullmatch(r"(\d+)([MG])", text.upper())
    size = int(found[1]) * (1024 if found[2] == "G" else 1) if found else 0
    if size < SMALLEST_MEMORY_MIB:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a size of {SMALLEST_MEMORY_MIB}M or more, such as 512M or 4G")
    return size


def seconds(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return float(text)


def gap(text: str) -> float:
    if not 0 <= float(text) <= LONGEST_GAP_S:
        raise argparse.ArgumentTypeError(f"{text!r} is not from 0 to {LONGEST_GAP_S} seconds")
    return float(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 1 << 64:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 2^64 - 1")
    return int(text)


def parts(text: str) -> list[str]:
    if unknown := set(text.split(",")) - ALL_PARTS:
        raise argparse.ArgumentTypeError(
            f"{min(unknown)!r} is not one of {', '.join(sorted(ALL_PARTS))}")
    return text.split(",")


def package(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+(?:/[a-z-]+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not the name of one Debian package")
    return text


def add_gpu_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gpu", choices=GPU_KINDS, default=DEFAULT_GPU,
                        help="the first GPU: the test GPU, the same on xe's SVM libraries, or "
                             "the real amdgpu on a model of an MI210")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    default = Machine()
    add = parser.add_argument
    add("--kernel", choices=VARIANTS, default="patched")
    add_gpu_argument(parser)
    add("--topology", choices=TOPOLOGIES, default=default.topology)
    add("--iommu", action="store_true", help="translate DMA with a virtual IOMMU")
    add("--share", metavar="DIR", type=Path, help="mount DIR, writable, at /mnt/share")
    port = parser.add_mutually_exclusive_group()
    port.add_argument("--pair", action="store_true",
                      help="link the guest, lab1, to a second one; `on lab2 CMD` runs CMD there")
    port.add_argument("--ethernet", metavar="PCAP", type=Path,
                      help="give the NIC an Ethernet port that receives this pcap or pcapng file")
    add("--max-gap", metavar="SECONDS", type=gap,
        help="shorten longer gaps between the packets of --ethernet to this")
    add("--nic", choices=NICS, default=default.nic, help="the card that the NIC model is")
    add("--fault-scheme", choices=FAULT_SCHEMES,
        help="how the NIC reports page faults (default: as that card does)")
    add("--hostile", metavar="SEED", type=seed,
        help="have the NIC do at random all that a card may do")
    add("--rdma-cm", action="store_true",
        help="start rdma_cm and IPoIB, with the address 10.1.0.1 (10.1.0.2 in lab2)")
    add("--memory", metavar="SIZE", type=memory_mib, default=default.memory_mib,
        help="the guest's RAM (default 4G)")
    add("--cpus", metavar="N", type=int, choices=range(1, MOST_CPUS + 1), default=default.cpus,
        help="the number of vCPUs (default 4)")
    clock = parser.add_mutually_exclusive_group()
    clock.add_argument("--kvm", action="store_const", const=True,
                       help="run under KVM, with no trial (default: KVM where it works)")
    clock.add_argument("--tcg", action="store_const", const=False, dest="kvm",
                       help="run under emulation")
    clock.add_argument("--icount", action="store_true",
                       help="make each guest instruction take one guest nanosecond")
    add("--timeout", metavar="SECONDS", type=seconds,
        help="fail after this long; the limit stretches while the host is overloaded")
    add("--gdb", action="store_true", help="build the kernel with symbols, and wait for gdb")
    add("--config", metavar="FRAGMENT", type=Path, action="append", default=[],
        help="a file of further kernel options")
    add("--debian", choices=GUEST_ROOTS, default=SUITE, help="the guest's user space")
    add("--package", metavar="NAME", type=package, action="append", default=[],
        help="a Debian package to install in the guest")
    add("--append", metavar="ARG", action="append", default=[], help="a kernel argument")
    add("--model", metavar="FILE", type=Path, help="run this build of mlx5-model")
    add("--model-arg", metavar="ARG", action="append", default=[],
        help="an argument for mlx5-model, as in --model-arg=--help")
    add("--without", metavar="PARTS", type=parts, action="extend", default=[],
        help=f"leave out some of {','.join(sorted(ALL_PARTS))}")
    add("command", metavar="-- CMD", nargs="*")


def _image(lab: Lab, options: argparse.Namespace) -> Image:
    """Meets the mistakes in fragments and package names before the long builds."""
    custom = {name: value for fragment in options.config
              for name, value in kconfig.read_fragment(fragment).items()}
    root = lab.sysroot_with(options.package, options.debian)
    chosen = kernel(lab, options.kernel).for_gpu(options.gpu)
    if options.gdb:
        chosen = chosen.configured("gdb", kconfig.read_fragment(
            lab.settings.repository / "kernel/config/gdb.config"))
    image = build_image_for(options.command, chosen.configured("custom", custom),
                            ALL_PARTS - set(options.without),
                            options.model and options.model.resolve())
    return replace(image, root=root)


def run(lab: Lab, options: argparse.Namespace) -> int:
    if options.share and not options.share.is_dir():
        raise LabError(f"--share: {options.share} is not a directory")
    if options.model and not (options.model.is_file() and os.access(options.model, os.X_OK)):
        raise LabError(f"--model: {options.model} is not an executable file")
    if options.ethernet and not options.ethernet.is_file():
        raise LabError(f"--ethernet: {options.ethernet} is not a file")
    if options.max_gap is not None and not options.ethernet:
        raise LabError("--max-gap needs --ethernet")
    if options.rdma_cm and (options.ethernet or "model" in options.without and not options.model):
        raise LabError("--rdma-cm needs the NIC with its InfiniBand port")
    if options.gdb and options.pair:
        raise LabError("--gdb debugs one guest, so it does not go with --pair")
    if options.gpu == AMDGPU and options.iommu and options.topology == "host-bridge":
        raise LabError("QEMU cannot lead the NIC through an IOMMU to the VRAM of --gpu amdgpu; "
                       "use another --topology, or no --iommu")
    if options.kvm:
        require_kvm()
    machine = Machine(options.topology, options.iommu, options.fault_scheme, options.memory,
                      options.cpus, options.kvm, options.icount, tuple(options.append),
                      tuple(options.model_arg), pair=options.pair, debugged=options.gdb,
                      capture=options.ethernet and options.ethernet.resolve(), nic=options.nic,
                      hostile=options.hostile, rdma_cm=options.rdma_cm, max_gap_s=options.max_gap)
    image = _image(lab, options)
    terminal = sys.stdin is not None and sys.stdin.isatty()
    job = Job(options.command or ([] if terminal else ["bash"]),
              sink(sys.stdout), sink(sys.stderr),
              stdin=None if terminal or sys.stdin is None else sys.stdin.fileno(),
              share=options.share and options.share.resolve(), timeout_s=options.timeout)
    return run_guests(lab, image, machine, job).status
