# SPDX-License-Identifier: GPL-2.0
"""hmm-p2p stream recv --ethernet: a capture's packets arrive in VRAM byte for byte."""

import json
import random
import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ..testing.inputs import TOOLS_GUEST
from ..testing.results import Result, last_lines, verdict
from ..testing.streams import PARTS, compare
from ..testing.suite import Check, Context, bash
from ..vm.machine import Machine

DEFAULT = True
ORDER = 76
INPUTS = TOOLS_GUEST

OURS, OTHERS = "02:00:00:00:00:01", "02:00:00:00:00:02"
PORT = 4660
_FILE_HEADER = struct.Struct("<IHH8xII")
_RECORD = struct.Struct("<8xII")
_RECEIVE = 'hmm-p2p stream recv --json --output received.pcap "$@" >counts.json'


def udp_packet(mac: str, port: int, size: int) -> bytes:
    ethernet = bytes.fromhex(mac.replace(":", "") + "020000000009" + "0800")
    ip = struct.pack("!BxH4xBBxx4B4B", 0x45, size - 14, 64, 17, 192, 0, 2, 9, 192, 0, 2, 1)
    headers = ethernet + ip + struct.pack("!HHHxx", 9, port, size - 34)
    return headers + random.Random(size).randbytes(size - len(headers))


def to_pcap(packets: Sequence[bytes]) -> bytes:
    return b"".join([_FILE_HEADER.pack(0xa1b2c3d4, 2, 4, 65535, 1),
                     *(_RECORD.pack(len(packet), len(packet)) + packet for packet in packets)])


def from_pcap(data: bytes) -> list[bytes]:
    packets, offset = [], _FILE_HEADER.size
    while offset < len(data):
        start = offset + _RECORD.size
        offset = start + _RECORD.unpack_from(data, offset)[0]
        packets.append(data[start:offset])
    return packets


def _run(context: Context, replayed: Sequence[bytes], arguments: str, wanted: Sequence[bytes],
         expected: Mapping[str, int]) -> list[Result]:
    with context.lab.cache.scratch() as share:
        (share / "replayed.pcap").write_bytes(to_pcap(replayed))
        done = context.guest(bash(_RECEIVE, *arguments.split()),
                             Machine(capture=share / "replayed.pcap"), parts=PARTS, share=share)
        if not (printed := (share / "counts.json").read_text()):
            return [verdict("run", False, last_lines(done.output))]
        received = from_pcap((share / "received.pcap").read_bytes())
    size = sum(map(len, wanted))
    checksum = sum(position * (byte + 1) for packet in wanted
                   for position, byte in enumerate(packet, 1)) % (1 << 32)
    return [verdict("the bytes", received == wanted, f"got {len(received)} of {len(wanted)}"),
            compare("the counts", {**json.loads(printed), "status": done.status},
                    {**expected, "packets": len(wanted), "bytes": size, "checksum": checksum}),
            compare("the NIC's own counts", done.nic_counters,
                    {"payload_to_peer": size, "payload_to_ram": 0})]


def checks(context: Context) -> Iterator[Check]:
    ours = [udp_packet(OURS, PORT, size) for size in (*range(60, 1515, 7), 4096, 9014)]
    mixed = [packet for one in ours
             for packet in (udp_packet(OTHERS, PORT, 100), one, udp_packet(OURS, PORT + 1, 100))]
    yield Check("replay", partial(_run, context, mixed,
                                  f"--ethernet {OURS} --udp-port {PORT} --packets {len(ours)}",
                                  ours, {"status": 0, "packets_overrun": 0}))
    yield Check("overrun", partial(_run, context, ours[:20],
                                   "--ethernet any --slots 2 --hold 1000 --idle 1", ours[:2],
                                   {"status": 1, "packets_overrun": 18}))
