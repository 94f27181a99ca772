# SPDX-License-Identifier: GPL-2.0
"""Chooses between KVM and emulation (TCG).

Inside another virtual machine, /dev/kvm can open and yet run a guest wrongly or at a crawl. So the
lab boots one guest on trial, and keeps the verdict until the host reboots.
"""

import os
from dataclasses import replace
from pathlib import Path

from ..builds.image import Image
from ..builds.lab import Lab
from ..support.errors import LabError
from ..support.files import digest
from ..support.progress import Step, say
from .boot import GuestFailure, run_guest
from .job import Job
from .machine import Machine

# Emulation boots the guest in about this time, so a slower KVM is of no use.
TRIAL_S, DEBUG_TRIAL_S = 5, 20


def _kvm_opens() -> bool:
    return os.access("/dev/kvm", os.R_OK | os.W_OK)


def require_kvm() -> None:
    if not _kvm_opens():
        raise LabError("KVM was asked for, but /dev/kvm is missing, or this user may not open it")


def _passes_trial(lab: Lab, image: Image) -> bool:
    def trial(out: Path) -> None:
        job = Job(["true"], lambda _: None, lambda _: None,
                  timeout_s=DEBUG_TRIAL_S if image.variant == "debug" else TRIAL_S)
        try:
            with Step("trying KVM"):
                # Loading amdgpu would take most of the time allowed.
                run_guest(lab.cache, replace(image, gpu_model=None),
                          Machine("host-bridge", iommu=True, kvm=True), job)
            (out / "works").touch()
        except GuestFailure as failure:
            say(f"KVM failed its trial, so guests are emulated: {failure.cause}")

    key = digest(lab.sysroot.name, Path("/proc/sys/kernel/random/boot_id").read_text(),
                 image.variant, str(bool(image.model)))
    return (lab.cache.product("kvm-trial", key, trial, keep=12) / "works").exists()


def accelerated(lab: Lab, image: Image, machine: Machine) -> Machine:
    """The machine under KVM, if that works and the machine leaves the choice open."""
    if machine.kvm is not None:
        return machine
    choice = "tcg" if machine.icount or machine.debugged else lab.settings.accelerator
    if choice == "kvm":
        require_kvm()
    return replace(machine, kvm=choice == "kvm" or (choice == "auto" and _kvm_opens()
                                                    and _passes_trial(lab, image)))
