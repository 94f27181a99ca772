# SPDX-License-Identifier: GPL-2.0
"""hmm-p2p bench pool, on testgpu0 cut down to 32 MiB."""

import array
import fcntl
import json
import os
import re
import select
import signal
import struct
import subprocess
import unittest
from pathlib import Path

from jobs import OWNER
from support import PATIENCE_S, ToolTest, hmm_p2p, wait_until

MIB = 1 << 20
PAGE = 4096
BLOCK = MIB // 2
VRAM = 32 * MIB
POOL = ("bench", "pool", "--json", "--block-size", BLOCK)
HALF = ("--vram", VRAM // 2)
ODP, WHOLE, SLABS = "odp-p2p", "dmabuf-whole", "dmabuf-slabs"
TESTGPU_INFO, TESTGPU_ALLOC_DMABUF = 0x80484700, 0xc010470a


def setUpModule():
    """--vram does the same, but the driver takes seconds to clear so much."""
    with open("/dev/testgpu0", "r+b", buffering=0) as gpu:
        answer = fcntl.ioctl(gpu, TESTGPU_ALLOC_DMABUF, struct.pack("Q8x", free_vram() - VRAM))
    unittest.addModuleCleanup(os.close, struct.unpack("8xi4x", answer)[0])


def only(workload, mode):
    return ("--workloads", workload, "--modes", mode)


def results_of(text):
    return {(each["workload"], each["mode"]): each for each in json.loads(text)["results"]}


def free_vram():
    with open("/dev/testgpu0", "rb") as gpu:
        return PAGE * struct.unpack_from("4Q", fcntl.ioctl(gpu, TESTGPU_INFO, bytes(72)))[3]


def bytes_on_gpu(pid, reserved):
    """By pagemap, in the mappings of the process that lie side by side over `reserved` bytes."""
    spans = []
    for start, end in re.findall(r"^(\w+)-(\w+) rw-p", Path(f"/proc/{pid}/maps").read_text(), re.M):
        start, end = int(start, 16), int(end, 16)
        spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
    start, end = max(spans, key=lambda span: span[1] - span[0])
    assert end - start >= reserved, spans
    with open(f"/proc/{pid}/pagemap", "rb") as pagemap:
        entries = array.array("Q", os.pread(pagemap.fileno(), (end - start) // PAGE * 8,
                                            start // PAGE * 8))
    return PAGE * sum(entry >> 62 == 1 for entry in entries if entry)


class PoolTest(ToolTest):
    def result(self, workload, mode, *options):
        return results_of(self.succeed(*POOL, *only(workload, mode), *options).stdout)[
            workload, mode]

    def expect(self, result, **expected):
        self.assertEqual({key: result[key] for key in expected}, expected, result)

    def paused_at_each_line(self, *arguments):
        """Yields the process each time that it blocks, on a full pipe, to write a line of progress.

        self.lines gets those lines.
        """
        reader, writer = os.pipe2(os.O_DIRECT | os.O_CLOEXEC)
        self.addCleanup(os.close, reader)
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PAGE)
        os.write(writer, b"\n")
        self.process = self.enterContext(subprocess.Popen(
            ["hmm-p2p", *map(str, arguments)], stdout=subprocess.PIPE, stderr=writer, text=True))
        self.addCleanup(self.process.kill)
        os.close(writer)
        call = Path(f"/proc/{self.process.pid}/syscall")
        self.lines = []
        while True:
            wait_until(lambda: self.process.poll() is not None
                       or call.read_text().startswith("1 0x2 "))
            if self.process.poll() is not None:
                self.lines = [*self.lines, os.read(reader, PAGE).decode()][1:]
                return
            yield self.process
            self.lines.append(os.read(reader, PAGE).decode())
            select.select([reader], [], [], PATIENCE_S)


class Counts(PoolTest):
    @classmethod
    def setUpClass(cls):
        cls.done = hmm_p2p(*POOL)
        assert cls.done.returncode == 0, cls.done.stderr
        cls.results = results_of(cls.done.stdout)

    def test_every_mode_plays_the_same_schedule_without_a_wrong_byte(self):
        report = json.loads(self.done.stdout)
        self.expect(report, version=1, emulated=True, complete=True)
        self.assertEqual(len(self.results), 9)
        for (workload, mode), result in self.results.items():
            if (workload, mode) == ("oversubscribed", WHOLE):
                continue
            first = self.results[workload, ODP]
            self.assertGreater(min(first["peer_reads"], first["peer_writes"]), 0)
            self.expect(result, ran=True, wrong_bytes=0, warning=None, **{
                key: first[key] for key in ("blocks_backed", "peer_reads", "peer_writes",
                                            "peak_live_bytes", "mean_live_bytes")})

    def test_odp_needs_one_key_and_holds_only_the_live_blocks(self):
        for workload in ("elastic", "dense"):
            result = self.results[workload, ODP]
            self.expect(result, registrations=1, keys_sent=1, blocks_moved=0, pages_migrated=0,
                        payload_bytes_through_ram=0, transfers_in_ram=0, peak_unused_vram_bytes=0,
                        peak_vram_bytes=result["peak_live_bytes"])
        self.expect(self.results["elastic", ODP], reserved_bytes=4 * VRAM)

    def test_one_dma_buf_holds_its_vram_throughout(self):
        held = VRAM // BLOCK * 9 // 10 * BLOCK
        self.expect(self.results["elastic", WHOLE], registrations=1, keys_sent=1, blocks_moved=0,
                    peak_vram_bytes=held, mean_vram_bytes=held)

    def test_slabs_follow_the_live_blocks_at_a_key_each(self):
        result = self.results["elastic", SLABS]
        slab = json.loads(self.done.stdout)["pool"]["slab_bytes"]
        self.assertLess(result["peak_unused_vram_bytes"], 2 * slab)
        self.assertGreater(result["registrations"], result["peak_vram_bytes"] // slab)
        self.expect(result, keys_sent=result["registrations"], nic_faults=0,
                    payload_bytes_through_ram=0)

    def test_a_pool_that_outgrows_vram_goes_on_in_ram(self):
        refused = self.results["oversubscribed", WHOLE]
        self.expect(refused, ran=False, registrations=None, wrong_bytes=None)
        self.assertIn("cannot allocate a dma-buf on testgpu0", refused["reason"])
        for mode in (ODP, SLABS):
            result = self.results["oversubscribed", mode]
            self.expect(result, peak_vram_bytes=VRAM, peak_live_bytes=VRAM * 5 // 4)
            self.assertGreaterEqual(result["pages_migrated"], VRAM // 4 // PAGE)
            self.assertGreater(result["payload_bytes_through_ram"], 0)
            self.assertGreater(result["transfers_in_ram"], 0)
        self.expect(self.results["oversubscribed", ODP], registrations=1, keys_sent=1,
                    blocks_moved=0, pages_migrated_by_nic=0)
        slabs = self.results["oversubscribed", SLABS]
        self.expect(slabs, payload_bytes_through_ram=slabs["transfers_in_ram"] * BLOCK)

    def test_one_dma_buf_wins_a_dense_pool(self):
        odp = self.results["dense", ODP]
        self.assertGreater(odp["nic_faults"], 0)
        self.expect(self.results["dense", WHOLE], registrations=1, keys_sent=1, nic_faults=0,
                    prefetches=0, peak_vram_bytes=odp["peak_vram_bytes"])

    def test_the_driver_evicts_at_a_lower_bound(self):
        result = self.result("oversubscribed", ODP, *HALF)
        self.expect(result, peak_vram_bytes=16 * MIB, peak_live_bytes=20 * MIB, wrong_bytes=0)

    def test_prefetches_take_the_place_of_faults(self):
        # With the default blocks: freeing a part of 2 MiB invalidates the rest, which then faults.
        done = self.succeed("bench", "pool", "--json", "--gpu", "testgpu1", "--prefetch",
                            *only("elastic", ODP))
        result = results_of(done.stdout)["elastic", ODP]
        self.expect(result, nic_faults=0, prefetches=result["blocks_backed"], wrong_bytes=0)

    def test_larger_slabs_without_compaction_trade_vram_for_keys_and_moves(self):
        usual = self.results["elastic", SLABS]
        result = self.result("elastic", SLABS, "--slab-size", "4M", "--no-compaction")
        self.expect(result, blocks_moved=0, wrong_bytes=0)
        self.assertGreater(usual["blocks_moved"], 0)
        self.assertLess(result["registrations"], usual["registrations"])
        self.assertGreater(result["mean_vram_bytes"], usual["mean_vram_bytes"])


class FromOutside(PoolTest):
    def test_odp_holds_what_it_says_under_one_region(self):
        seen, regions = [], set()
        for process in self.paused_at_each_line(*POOL, *only("elastic", ODP)):
            seen.append(bytes_on_gpu(process.pid, 4 * VRAM))
            status = json.loads(self.succeed("status", "--json", "--pid", process.pid).stdout)
            regions |= {each["mrn"] for each in status["regions"] if each["memory"] != "pinned"}
        units = {"B": 1, "KiB": 1024, "MiB": MIB}
        said = [re.search(r"([\d.]+) (\w+) of VRAM held", line) for line in self.lines]
        self.assertGreater(max(seen), 0)
        for on_gpu, held in zip(seen, said, strict=True):
            self.assertEqual(on_gpu // BLOCK, round(float(held[1]) * units[held[2]] / BLOCK))
        self.assertEqual(len(regions), 1)

    def test_the_driver_holds_the_peak_of_the_slabs(self):
        seen = [VRAM - free_vram() for _ in self.paused_at_each_line(
            *POOL, *only("dense", SLABS), "--slab-size", "5M")]
        self.expect(results_of(self.process.stdout.read())["dense", SLABS], registrations=5,
                    peak_live_bytes=24 * MIB, peak_vram_bytes=max(seen))
        self.assertEqual(max(seen), 25 * MIB)


class Trouble(PoolTest):
    def inject(self, fault):
        self.addCleanup(subprocess.run, ["mlx5-model-inject", "mlx5_0"], check=True)
        subprocess.run(["mlx5-model-inject", "mlx5_0", fault], check=True)

    def test_lost_writes_are_wrong_bytes(self):
        self.inject("drop-peer-writes")
        done = self.refuse("WRONG BYTES", *POOL, "--workloads", "dense", *HALF)
        self.assertEqual(done.returncode, 1)
        for result in results_of(done.stdout).values():
            # One byte in 256 is right by chance.
            self.assertAlmostEqual(result["wrong_bytes"] / (result["peer_writes"] * BLOCK),
                                   255 / 256, delta=0.001)

    def test_the_peer_checks_what_it_reads(self):
        self.inject("drop-peer-writes")
        done = self.refuse("WRONG BYTES", *POOL, *only("elastic", ODP), *HALF)
        result = results_of(done.stdout)["elastic", ODP]
        # The GPU alone would find a lost write once, and again in a quarter of the requests.
        self.assertGreater(result["wrong_bytes"], 1.99 * result["peer_writes"] * BLOCK)

    def test_a_failed_transfer_fails_the_command(self):
        self.inject("fail-peer-reads")
        done = self.refuse("failed: work request", *POOL, "--workloads", "dense")
        self.assertEqual([each["ran"] for each in results_of(done.stdout).values()], [False] * 3)

    def test_a_gpu_that_the_nic_cannot_reach_is_reported_loudly(self):
        done = self.succeed("bench", "pool", "--gpu", "testgpu2", "--block-size", BLOCK,
                            "--workloads", "dense")
        for text in (done.stdout, done.stderr):
            self.assertIn("FELL BACK TO RAM: the NIC could not reach", text)
            self.assertIn("cannot run: testgpu2 lacks dma-buf export", text)
        self.assertRegex(done.stdout, r"payload through RAM +24 MiB +- +-\n")

    def test_an_interrupt_keeps_the_finished_trials(self):
        for process in self.paused_at_each_line(*POOL, "--workloads", "dense"):
            if any(WHOLE in line for line in self.lines):
                process.send_signal(signal.SIGINT)
        self.assertEqual(self.process.returncode, -signal.SIGINT)
        report = json.load(self.process.stdout)
        self.assertEqual((report["complete"], report["results"][0]["ran"]), (False, True))
        self.assertLess(len(report["results"]), 3)

    def test_it_needs_neither_root_nor_the_switch(self):
        self.set_switch("N")
        gpu = Path("/dev/testgpu0")
        self.addCleanup(gpu.chmod, gpu.stat().st_mode)
        gpu.chmod(0o666)
        done = hmm_p2p(*POOL, *only("dense", ODP), **OWNER)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.expect(results_of(done.stdout)["dense", ODP], wrong_bytes=0, transfers_in_ram=0,
                    pages_migrated_by_nic=0, nic_faults=None, payload_bytes_through_ram=None)

    def test_wrong_usage_exits_2(self):
        for option, value in (("--modes", "staged"), ("--block-size", "5000"), ("--vram", "2G"),
                              ("--slab-size", "big")):
            self.assertEqual(self.refuse(option, "bench", "pool", option, value).returncode, 2)
