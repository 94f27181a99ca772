# SPDX-License-Identifier: GPL-2.0
"""The virtual machine, and the QEMU arguments that make it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20


@dataclass(frozen=True)
class Gpu:
    vram_mib: int
    window_percent: int


GPUS = (Gpu(1024, 100), Gpu(64, 50), Gpu(16, 0))


@dataclass(frozen=True)
class Topology:
    under_one_switch: bool
    # The kernel decides by the CPU whether the host bridge forwards peer traffic.
    cpu: str
    # What the NIC model does with peer traffic.
    peer_route: str


TOPOLOGIES = {
    "switch": Topology(True, "max,la57=off", "switch"),
    "host-bridge": Topology(False, "EPYC,vendor=AuthenticAMD", "host-bridge"),
    "no-route": Topology(False, "Skylake-Server,vendor=GenuineIntel", "none"),
}
FAULT_SCHEMES = ("transport", "memory")
CONNECTX_5, CONNECTX_7 = "connectx-5", "connectx-7"
# Each card's fault scheme.
NICS = {CONNECTX_5: "transport", CONNECTX_7: "memory"}

_KERNEL_ARGUMENTS = """
    console=ttyS0 loglevel=5 printk.time=1 log_buf_len=1M
    root=/dev/root ro rootfstype=9p rootflags=trans=virtio,version=9p2000.L,cache=loose,msize=512000
    panic=-1 oops=panic panic_on_warn=1 8250.nr_uarts=1 lpj=10000000
""".split()
# A busy host can stall a vCPU for many seconds, which the guest must not take for a fault.
_PATIENCE = """
    tsc=reliable no_timer_check watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=180
    sysctl.kernel.hung_task_timeout_secs=240
""".split()


@dataclass(frozen=True)
class Link:
    """One end of the two cables between a pair of guests."""

    # 1 or 2: the NIC's LID, and the last digit of the host's name and addresses.
    number: int
    # Where the two NIC models meet.
    directory: Path
    # A connected socket, which carries Ethernet between the two QEMUs.
    ethernet: int

    def qemu_arguments(self) -> list[str]:
        return ["-netdev", f"stream,id=link,addr.type=fd,addr.str={self.ethernet}",
                "-device", f"virtio-net-pci,netdev=link,mac=02:00:00:00:00:0{self.number},romfile="]


@dataclass(frozen=True)
class Machine:
    topology: str = "switch"
    iommu: bool = False
    # None leaves it to the card.
    fault_scheme: str | None = None
    memory_mib: int = 4096
    cpus: int = 4
    # None leaves the choice to accelerator.py.
    kvm: bool | None = None
    icount: bool = False
    kernel_arguments: tuple[str, ...] = ()
    model_arguments: tuple[str, ...] = ()
    # Makes the NIC's port Ethernet, with this capture as its traffic.
    capture: Path | None = None
    # Shortens longer gaps between its packets.
    max_gap_s: float | None = None
    # Asks for a second guest like this one. pair.py gives each its link.
    pair: bool = False
    link: Link | None = None
    numa_nodes: int = 1
    # Starts stopped, and waits for gdb.
    debugged: bool = False
    nic: str = CONNECTX_5
    # The seed of a NIC that does at random all that a card may do.
    hostile: int | None = None
    # Starts IPoIB and rdma_cm, whose own traffic the NIC counts too.
    rdma_cm: bool = False

    @property
    def scheme(self) -> str:
        return self.fault_scheme or NICS[self.nic]

    @property
    def accelerator(self) -> str:
        return "kvm" if self.kvm else "tcg"

    @property
    def label(self) -> str:
        parts = {self.topology: True, "iommu": self.iommu, self.nic: self.nic != CONNECTX_5,
                 f"{self.scheme}-scheme": self.scheme != NICS[self.nic],
                 "hostile": self.hostile is not None}
        return "+".join(part for part, applies in parts.items() if applies)

    def command_line(self, init: str) -> str:
        return " ".join([*_KERNEL_ARGUMENTS, *_PATIENCE, f"init={init}",
                         *(["intel_iommu=on"] if self.iommu else []), *self.kernel_arguments])

    def _cpus_and_memory(self) -> list[str]:
        def memory(name: str, size_mib: int) -> list[str]:
            return ["-object", f"memory-backend-memfd,id={name},size={size_mib}M,share=on"]

        if self.numa_nodes == 1:
            return ["-smp", str(self.cpus), *memory("ram", self.memory_mib),
                    "-machine", "memory-backend=ram"]
        arguments = ["-smp", f"{self.cpus},sockets={self.cpus}"]
        for node in range(self.numa_nodes):
            cpus = "".join(f",cpus={cpu}" for cpu in range(node, self.cpus, self.numa_nodes))
            arguments += [*memory(f"ram{node}", (self.memory_mib + node) // self.numa_nodes),
                          "-numa", f"node,nodeid={node},memdev=ram{node}{cpus}"]
        return arguments

    def qemu_arguments(self, nic_socket: str | None, gpu_socket: str | None,
                       vram_files: Sequence[str]) -> list[str]:
        """The files are the test GPUs' VRAM."""
        topology = TOPOLOGIES[self.topology]
        arguments = [
            "-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-no-reboot",
            "-accel", self.accelerator, "-cpu", topology.cpu, "-machine", "q35,sata=off,smbus=off",
            "-m", f"{self.memory_mib}M", *self._cpus_and_memory()]
        if self.icount:
            arguments += ["-icount", "shift=0"]
        if self.iommu:
            arguments += ["-device", "intel-iommu,caching-mode=on"]
        for port in _ports(topology, 1 + len(vram_files) + bool(gpu_socket)):
            arguments += ["-device", port]
        if nic_socket:
            arguments += _model_device("port0", nic_socket)
        if gpu_socket:
            arguments += _model_device(f"port{1 + len(vram_files)}", gpu_socket)
        for index, (gpu, path) in enumerate(zip(GPUS, vram_files)):
            arguments += ["-object", f"memory-backend-file,id=vram{index},size={gpu.vram_mib}M,"
                                     f"share=on,mem-path={path}",
                          "-device", f"ivshmem-plain,memdev=vram{index},bus=port{index + 1}"]
        if self.link:
            arguments += self.link.qemu_arguments()
        return arguments


def _model_device(port: str, socket: str) -> list[str]:
    return ["-device", json.dumps({"driver": "vfio-user-pci", "bus": port,
                                   "socket": {"type": "unix", "path": socket}})]


def _ports(topology: Topology, count: int) -> list[str]:
    slots = [f"id=port{index},chassis=1,slot={index + 1}" for index in range(count)]
    if not topology.under_one_switch:
        return [f"pcie-root-port,{slot},hotplug=off" for slot in slots]
    return ["pcie-root-port,id=root,chassis=1,slot=0,hotplug=off",
            "x3130-upstream,id=switch,bus=root",
            *(f"xio3130-downstream,bus=switch,{slot},hotplug=off" for slot in slots)]
