# SPDX-License-Identifier: GPL-2.0
"""The parts of the repository that a suite can name as its INPUTS."""

from ..host import settings

EVERYTHING = (".",)
KERNEL = ("patches", "kernel", "Kconfig.fragment")
KSELFTESTS = (*KERNEL, settings.SELFTESTS)
USERSPACE = ("userspace", settings.TESTGPU)
MODEL = tuple(f"userspace/{name}" for name in ("CMakeLists.txt", "cmake", "device", "nic"))
GPU_MODEL = (*MODEL, "userspace/gpu")
# A guest with a NIC, one that also runs the verbs tests, and one that runs the tools.
NIC_GUEST = (*KERNEL, *MODEL)
VERBS_GUEST = (*NIC_GUEST, "userspace/lib", "userspace/tests")
TOOLS_GUEST = (*KERNEL, *USERSPACE)
