# SPDX-License-Identifier: GPL-2.0
"""hmm-p2p stream recv --ethernet: a capture's packets arrive in VRAM byte for byte."""

import gzip
import json
import random
import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ..testing.inputs import TOOLS_GUEST
from ..testing.results import Result, last_lines, verdict
from ..testing.streams import PARTS, compare
from ..testing.suite import Check, Context, bash
from ..vm.boot import GuestFailure
from ..vm.machine import Machine

DEFAULT = True
ORDER = 76
INPUTS = TOOLS_GUEST

OURS, OTHERS = "02:00:00:00:00:01", "02:00:00:00:00:02"
PORT = 4660
MORE_FRAGMENTS = 0x2000
_FILE_HEADER = struct.Struct("<IHH8xII")
_RECORD = struct.Struct("<I4xII")
_RECEIVE = 'hmm-p2p stream recv --json --output received.pcap "$@" >counts.json'


def udp_packet(mac: str, port: int, size: int, fragment: int = 0) -> bytes:
    ethernet = bytes.fromhex(mac.replace(":", "") + "020000000009" + "0800")
    ip = struct.pack("!BxHxxHBBxx4B4B", 0x45, size - 14, fragment, 64, 17,
                     192, 0, 2, 9, 192, 0, 2, 1)
    headers = ethernet + ip + struct.pack("!HHHxx", 9, port, size - 34)
    return headers + random.Random(size).randbytes(size - len(headers))


def to_pcap(packets: Sequence[bytes], gap_s: int = 0) -> bytes:
    return b"".join([_FILE_HEADER.pack(0xa1b2c3d4, 2, 4, 65535, 1),
                     *(_RECORD.pack(gap_s * index, len(packet), len(packet)) + packet
                       for index, packet in enumerate(packets))])


def from_pcap(data: bytes) -> list[bytes]:
    packets, offset = [], _FILE_HEADER.size
    while offset < len(data):
        start = offset + _RECORD.size
        offset = start + _RECORD.unpack_from(data, offset)[1]
        packets.append(data[start:offset])
    return packets


def _run(context: Context, replayed: bytes, arguments: str, wanted: Sequence[bytes],
         expected: Mapping[str, int], said: Sequence[str] = (), spilled: int = 0) -> list[Result]:
    with context.lab.cache.scratch() as share:
        (share / "replayed.pcap").write_bytes(replayed)
        done = context.guest(bash(_RECEIVE, *arguments.split()),
                             Machine(capture=share / "replayed.pcap", max_gap_s=0.001),
                             parts=PARTS, share=share)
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
                    {"payload_to_peer": size + spilled, "payload_to_ram": 0}),
            *(verdict(f"says {words!r}", words in done.output, done.output) for words in said)]


def _untidy(context: Context) -> list[Result]:
    """Long packets among short ones, a datagram in fragments, hours of silence, a torn end."""
    short = [udp_packet(OURS, PORT, size) for size in range(100, 104)]
    long = [udp_packet(OURS, PORT, size) for size in (9217, 65535)]
    first, later = (udp_packet(OURS, PORT, 1514, fragment) for fragment in (MORE_FRAGMENTS, 185))
    capture = to_pcap([short[0], long[0], short[1], long[1], first, later, *short[2:]], 3600)[:-9]
    return _run(context, capture, f"--ethernet any --udp-port {PORT} --slots 8 --packets 6",
                [*short[:2], first, short[2]],
                {"status": 1, "packets_too_long": 2, "datagrams_incomplete": 1,
                 "packets_overrun": 0, "ring_slots": 8},
                ("replayed.pcap: the replay has 7 packets and takes 0.006 s",
                 "ends inside a packet", "match no rule on a port", "leave out --udp-port",
                 "9217 bytes is longer than --packet-size"), sum(map(len, long)))


def _refused(context: Context) -> list[Result]:
    with context.lab.cache.scratch() as scratch:
        capture = scratch / "packed.pcap.gz"
        capture.write_bytes(gzip.compress(to_pcap([])))
        try:
            cause = context.guest(["true"], Machine(capture=capture), parts=PARTS).output
        except GuestFailure as failure:
            cause = failure.cause
    return [verdict("the error names the user's file and the cause",
                    cause.startswith(f"{capture}: it is compressed"), cause)]


def checks(context: Context) -> Iterator[Check]:
    ours = [udp_packet(OURS, PORT, size) for size in (*range(60, 1515, 7), 4096, 9014)]
    mixed = [packet for one in ours
             for packet in (udp_packet(OTHERS, PORT, 100), one, udp_packet(OURS, PORT + 1, 100))]
    yield Check("replay", partial(_run, context, to_pcap(mixed),
                                  f"--ethernet {OURS} --udp-port {PORT} --packets {len(ours)}",
                                  ours, {"status": 0, "packets_overrun": 0,
                                         "packets_too_long": 0, "datagrams_incomplete": 0}))
    yield Check("overrun", partial(_run, context, to_pcap(ours[:20]),
                                   "--ethernet any --slots 2 --hold 1000 --idle 1", ours[:2],
                                   {"status": 1, "packets_overrun": 18}))
    yield Check("untidy", partial(_untidy, context))
    yield Check("refused", partial(_refused, context))
