# SPDX-License-Identifier: GPL-2.0
"""Where things are, and the choices that apply to every command."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import LabError

PACKAGE = Path(__file__).resolve().parents[1]
REPOSITORY = PACKAGE.parents[1]
# Within the repository.
TESTGPU = "kernel/testgpu"
SELFTESTS = "selftests"
ACCELERATORS = ("auto", "kvm", "tcg")


@dataclass(frozen=True)
class Settings:
    repository: Path
    cache: Path
    jobs: int
    mirror: str | None = None
    kernel_source: Path | None = None
    accelerator: str = "auto"

    @property
    def patches(self) -> Path:
        return self.repository / "patches"

    @staticmethod
    def from_environment(mirror: str | None, kernel_source: str | None) -> "Settings":
        """The arguments, where given, take the place of their environment variables."""
        jobs = os.environ.get("HMM_P2P_JOBS") or str(len(os.sched_getaffinity(0)))
        if not jobs.isdecimal() or int(jobs) < 1:
            raise LabError(f"HMM_P2P_JOBS must be a positive number, not {jobs!r}")
        source = kernel_source or os.environ.get("HMM_P2P_KERNEL_SOURCE")
        if source and not os.path.exists(source):
            raise LabError(f"the kernel source {source} does not exist")
        accelerator = os.environ.get("HMM_P2P_ACCELERATOR") or "auto"
        if accelerator not in ACCELERATORS:
            raise LabError(f"HMM_P2P_ACCELERATOR must be one of {', '.join(ACCELERATORS)}, "
                           f"not {accelerator!r}")
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return Settings(
            repository=REPOSITORY,
            cache=caches.resolve() / "hmm-p2p",
            jobs=int(jobs),
            mirror=mirror or os.environ.get("HMM_P2P_MIRROR") or None,
            kernel_source=Path(source).resolve() if source else None,
            accelerator=accelerator,
        )
