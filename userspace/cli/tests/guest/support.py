# SPDX-License-Identifier: GPL-2.0
"""Shared by the tests of hmm-p2p that run in the lab's guest."""

import os
import struct
import subprocess
import time
import unittest
from pathlib import Path

SWITCH = Path("/sys/module/mlx5_ib/parameters/odp_p2p")
PATIENCE_S = 300


def start(*arguments):
    return subprocess.Popen(["hmm-p2p", *map(str, arguments)], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def hmm_p2p(*arguments, **options):
    return subprocess.run(["hmm-p2p", *map(str, arguments)], text=True, capture_output=True,
                          timeout=PATIENCE_S, **options)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


def listening(port):
    return f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


def places_of(address, pages, pid="self"):
    """A letter for each page: G if pagemap shows it as swapped, which in the lab means a GPU."""
    with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
        entries = os.pread(pagemap.fileno(), 8 * pages, address // 4096 * 8)
    return "".join("G" if entry >> 62 & 1 else "-" for entry, in struct.iter_unpack("Q", entries))


class ToolTest(unittest.TestCase):
    def background(self, *arguments):
        process = self.enterContext(start(*arguments))
        self.addCleanup(process.kill)
        return process

    def succeed(self, *arguments):
        done = hmm_p2p(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def refuse(self, cause, *arguments, **options):
        done = hmm_p2p(*arguments, **options)
        self.assertGreater(done.returncode, 0, done.stderr)
        self.assertIn(cause, done.stderr)
        return done

    def set_switch(self, value):
        self.addCleanup(SWITCH.write_text, SWITCH.read_text())
        SWITCH.write_text(value)
