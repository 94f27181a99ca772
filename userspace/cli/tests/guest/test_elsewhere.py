# SPDX-License-Identifier: GPL-2.0
"""Tests that the usual guest cannot run. Each class needs a guest of its own."""

import errno
import json
import subprocess
import tempfile
from pathlib import Path

from jobs import AS_IS, BYTES, IN_RAM, PAGES, RUN, JobTest
from support import PATIENCE_S


class NoRoute(JobTest):
    def test_status_names_the_route(self):
        job = self.job("to-gpu", "register", "receive", under=AS_IS)
        self.assertEqual(job.do("pagemap"), IN_RAM)
        self.expect_status(job, "ram", "no_route", migrated={"no_route": PAGES})
        self.assertIn(f"{PAGES} pages migrated to RAM", job.finish())

    def test_run_says_that_ram_is_measured(self):
        job = self.job("fill", "register", "receive", under=RUN)
        self.assertEqual(job.do("pagemap"), IN_RAM)
        self.assertRegex(job.finish(), "RAM is measured. The NIC could not reach them")


class Pair(JobTest):
    def exchange(self, *options):
        done = subprocess.run(["mpirun-pair", "hmm-p2p", "run", *options, "--", "hmm-p2p-exchange",
                               "mpi", str(BYTES)], text=True, capture_output=True,
                              timeout=PATIENCE_S)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout.count("16 of 16 messages intact, 514 of 514 pages on"), 2)
        return done.stderr

    def test_mpi_gets_its_counts_and_no_error(self):
        said = self.exchange()
        self.assertEqual(said.count(": 0 pages migrated to RAM"), 2, said)
        self.assertNotIn("cannot", said)

    def test_all_odp_leaves_the_buffers_of_ucx_pinned(self):
        self.assertEqual(self.exchange("--all-odp").count("stays pinned: the program drives"), 2)


class NewVerbs(JobTest):
    """pyverbs calls ibv_reg_mr_ex() with the structure of rdma-core's own header."""

    def write(self, options, *words):
        """Returns where the pages ended, whether the CPU saw the message, and run's report."""
        report = self.enterContext(tempfile.NamedTemporaryFile("r"))
        done = self.succeed("run", "--report", report.name, *options, "--", "python3",
                            Path(__file__).with_name("register_ex.py"), *words)
        places, seen = done.stdout.split()
        return places, seen == "True", json.load(report)

    def test_the_region_moves_and_is_written_on_the_gpu(self):
        self.set_switch("N")
        for options, words in [([], ["odp"]), ([], ["odp", "iova"]), (["--all-odp"], [])]:
            places, seen, report = self.write(["--odp-p2p", *options], *words)
            self.assertEqual((places, seen), ("GGGG", True))
            self.expect_fields(report, pages=4, pages_on_gpu=4, pages_migrated=0)

    def test_as_is_asks(self):
        self.set_switch("N")
        for options, words in [([], ["odp"]), (["--all-odp"], [])]:
            places, seen, report = self.write(["--memory", "as-is", *options], *words)
            self.assertEqual((places, seen), ("----", True))
            self.expect_fields(report, regions=1, regions_opted_in=1)

    def test_a_dma_buf_stands_in(self):
        saved = self.enterContext(tempfile.NamedTemporaryFile())
        options = ["--memory", "dmabuf", "--save-regions", saved.name]
        for words in ([], ["iova"]):
            places, seen, _ = self.write(options, *words)
            self.assertEqual((places, seen), ("----", False))
            self.assertEqual(saved.read().rstrip(b"\0"), b"a short message")


class StockKernel(JobTest):
    def test_run_says_that_ram_is_measured(self):
        job = self.job("register", under=RUN)
        self.assertIn("RAM is measured", job.listen_for("has no direct path"))

    def test_the_flag_is_ignored(self):
        job = self.job()
        for kind in ("explicit", "implicit"):
            job.do("to-gpu", f"register {kind} ask")
            self.expect_fields(self.model_counts_of(lambda: job.do("receive")),
                               to_peer=0, to_ram=BYTES)
            self.assertEqual(job.do("pagemap"), IN_RAM)
            self.assertEqual(job.do("state"), {"capable": 0})
            self.expect_status(job, "ram", "no_series", peer_pages=None, migrated=None)

    def test_a_receive_buffer_cannot_be_readied(self):
        answer = self.job("register ask").attempt("ready")
        self.expect_fields(answer, errno=errno.EXDEV)
        self.assertIn("no direct path", answer["error"])

    def test_as_is_warns_once(self):
        job = self.job("register", "register", "receive", under=AS_IS)
        self.assertEqual(job.finish().count("ignored the request"), 1)

    def test_a_dma_buf_is_not_called_pinned(self):
        self.expect_status(self.job("register dmabuf"), "unknown", "not_odp")
