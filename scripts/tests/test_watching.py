# SPDX-License-Identifier: GPL-2.0
import shlex
import subprocess
import time
from contextlib import redirect_stderr, suppress
from io import StringIO

from hmmlab.cli import make_parser
from hmmlab.support.clock import FairClock
from hmmlab.support.errors import LabError
from hmmlab.support.pool import side_by_side
from hmmlab.support.process import capture, spawn
from hmmlab.vm.amdgpu import GPU
from hmmlab.vm.console import find_trouble
from hmmlab.vm.job import Job, JobDirectory
from hmmlab.vm.model import Model
from hmmlab.vm.nic import NIC

from .support import InDirectory, is_running, write


class Console(InDirectory):
    def test_reports_are_found(self):
        for line in ["BUG: KASAN: use-after-free in f", "INFO: task a:1 blocked for 240 seconds.",
                     "WARNING: possible circular locking dependency detected",
                     "amdgpu 0000:04:00.0: [mmhub0] no-retry page fault "
                     "(src_id:0 ring:0 vmid:0 pasid:0)",
                     "DMA-API: mlx5_core 0000:03:00.0: device driver tries to free DMA memory"]:
            headline, report = find_trouble(f"[    1.0] before\n[   12.345678] {line}\nafter\n")
            self.assertEqual(headline, line)
            self.assertRegex(report, "(?s)before.*after")

    def test_headline_follows_the_cut(self):
        console = "[ 1.0] ------------[ cut here ]------------\n[ 1.1] WARNING: mm/hmm.c:1\n"
        self.assertEqual(find_trouble(console)[0], "WARNING: mm/hmm.c:1")

    def test_ordinary_messages_are_not_trouble(self):
        self.assertIsNone(find_trouble("[ 1.0] DMA-API: debugging enabled by kernel config\n"
                                       "[ 1.1] RETBleed: WARNING: Spectre v2 mitigation\n"
                                       "[ 1.2] amdgpu 0000:04:00.0: [mmhub0] retry page fault "
                                       "(src_id:0 ring:0 vmid:8 pasid:1)\n"
                                       "[ 2.0] FAULT_INJECTION: forcing a failure.\n"))


class Clock(InDirectory):
    def test_load_and_suspension_do_not_count(self):
        times, shares = iter([0, 1, 2, 3602]), iter([1, 0.25, 1])
        clock = FairClock(lambda: next(shares), lambda: next(times))
        self.assertEqual([clock.read() for _ in range(3)], [1, 1.25, 2.25])


class Models(InDirectory):
    def finish(self, status, stats, device=NIC):
        write(self.top, {device.stats: stats, device.log: "last words"})
        with spawn(["sh", "-c", f"exit {status}"]) as child:
            return Model(device, child, self.top).finish()

    def test_clean_exit_gives_the_counters(self):
        self.assertEqual(self.finish(0, '{"version": 1, "counters": {"stray_dma": 0}}'),
                         {"stray_dma": 0})

    def test_failures(self):
        for status, stats, cause in [
                (0, '{"version": 1, "counters": {"stray_dma": 2}}', "2 stray DMA.*\nlast words"),
                (139, None, "signal 11\nlast words"),
                (0, None, "no usable counters"),
                (0, '{"version": 9, "counters": {"stray_dma": 0}}', "version 9")]:
            with self.assertRaisesRegex(LabError, cause):
                self.finish(status, stats)

    def test_a_bad_packet_on_the_gpu_is_a_failure(self):
        with self.assertRaisesRegex(LabError, "GPU made 3 stops at a bad packet"):
            self.finish(0, '{"version": 1, "counters": '
                           '{"stray_dma": 0, "bad_packets": 3, "lost_interrupts": 0}}', GPU)


class Processes(InDirectory):
    def test_grandchild_ends_with_the_block(self):
        with suppress(KeyboardInterrupt), spawn(["sh", "-c", "sleep 600 & echo $!; wait"],
                                                stdout=subprocess.PIPE) as child:
            pid = int(child.stdout.readline())
            self.assertTrue(is_running(pid))
            raise KeyboardInterrupt
        deadline = time.monotonic() + 60
        while is_running(pid) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertFalse(is_running(pid))

    def test_workers_end_their_children_when_the_caller_stops(self):
        note = self.top / "pid"
        script = 'echo $$ >"$0~"; mv "$0~" "$0"; exec sleep 600'
        tasks = [lambda: capture(["sh", "-c", script, note]), (self.top / "later task").touch]
        with suppress(KeyboardInterrupt), side_by_side(tasks, 1):
            while not note.exists():
                time.sleep(0.05)
            raise KeyboardInterrupt
        self.assertFalse(is_running(int(note.read_text())))
        self.assertFalse((self.top / "later task").exists())

    def test_command_reaches_the_guest_as_typed(self):
        command = ["echo", "", "a b", "$(false)", "it's", "two\nlines", "*", ")"]
        JobDirectory(self.top / "job", Job(command, print, print), {}, {})
        script = f'. {shlex.quote(str(self.top))}/job/job; printf "%s\\0" "${{job_command[@]}}"'
        words = subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout
        self.assertEqual(words.split("\0")[:-1], command)


class CommandLine(InDirectory):
    def test_options_after_the_dashes_belong_to_the_command(self):
        options = make_parser().parse_args(["vm", "--memory", "2g", "--", "ls", "--iommu", "--"])
        self.assertEqual((options.memory, options.iommu, options.command),
                         (2048, False, ["ls", "--iommu", "--"]))

    def test_bad_values_are_named(self):
        for option, value in [("--memory", "12"), ("--timeout", "-1"), ("--without", "nic"),
                              ("--package", "a,b"), ("--package", "-x")]:
            with redirect_stderr(StringIO()) as errors, self.assertRaises(SystemExit):
                make_parser().parse_args(["vm", f"{option}={value}"])
            self.assertIn(f"{option}: '{value}'", errors.getvalue())
