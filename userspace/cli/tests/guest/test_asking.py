# SPDX-License-Identifier: GPL-2.0
"""Asking for the direct path with odp_p2p off: by the library, by `run` and by `stream`."""

import errno
import json
import os
import subprocess
import tempfile

from jobs import AS_IS, BYTES, IN_RAM, ON_GPU, ONLOOKER, OWNER, PAGES, JobTest
from support import PATIENCE_S, SWITCH, hmm_p2p, listening, wait_until

PORT = 19100


class SwitchedOff(JobTest):
    def setUp(self):
        self.set_switch("N")


class SideBySide(SwitchedOff):
    def test_the_job_that_asks_is_direct_and_the_other_migrates(self):
        asks = self.job("to-gpu", "register", under=AS_IS)
        other = self.job("to-gpu", "register")

        self.expect_fields(self.model_counts_of(lambda: asks.do("receive")),
                           to_peer=BYTES, to_ram=0)
        self.expect_fields(self.model_counts_of(lambda: other.do("receive")),
                           to_peer=0, to_ram=BYTES)
        self.assertEqual([asks.do("pagemap"), other.do("pagemap")], [ON_GPU, IN_RAM])

        regions = {region["pid"]: region for region in self.regions()}
        self.assertEqual(set(regions), {asks.pid, other.pid})
        self.expect_fields(regions[asks.pid], nic="mlx5_0", verdict="direct", peer_pages=PAGES,
                           ram_pages=0, migrated={})
        self.expect_fields(regions[other.pid], verdict="ram", reason="not_opted_in", peer_pages=0,
                           ram_pages=PAGES, migrated={"not_opted_in": PAGES})
        text = self.status()
        self.assertRegex(text, rf"{asks.pid} .* direct +on_peer\n")
        self.assertRegex(text, rf"{other.pid} .* ram +not_opted_in\n")
        self.assertIn("--memory as-is", text)

        printed = subprocess.check_output(["rdma", "-j", "stat", "show", "mr"], **ONLOOKER)
        stock = {entry["mrn"]: entry for entry in json.loads(printed)}
        for job, counts in [(asks, ["peer_pages", "peer_pages_mapped"]),
                            (other, ["ram_pages", "ram_pages_mapped", "migrated_not_enabled"])]:
            self.expect_fields(stock[regions[job.pid]["mrn"]], **dict.fromkeys(counts, PAGES))
        self.assertEqual(SWITCH.read_text(), "N\n")
        self.assertIn(f"1 of 1 ODP regions opted in, 0 pages migrated to RAM, {PAGES} mapped on a "
                      "GPU and 0 in RAM", asks.finish())


class Library(SwitchedOff):
    def test_a_region_tells_its_state(self):
        job = self.job()
        for kind in ("explicit", "implicit"):
            self.assertEqual(job.do("to-gpu", f"register {kind} ask", "receive", "state"),
                             {"capable": 1, "p2p": 1, "peer_pages": PAGES, "ram_pages": 0,
                              "migrated_pages": 0})
            self.assertEqual(job.do(f"register {kind}", "receive", "state"),
                             {"capable": 1, "p2p": 0, "peer_pages": 0, "ram_pages": PAGES,
                              "migrated_pages": PAGES})
        self.assertEqual(job.do("register pinned ask", "state"), {"capable": 1})

    def test_a_readied_buffer_receives_on_the_gpu_without_a_fault(self):
        for kind in ("explicit", "implicit"):
            job = self.job(f"register {kind} ask", "to-cpu half", "ready")
            self.assertEqual(self.model_counts_of(lambda: job.do("receive")),
                             {"to_peer": BYTES, "to_ram": 0, "faults": 0})
            self.assertEqual(job.do("pagemap"), ON_GPU)

    def test_a_buffer_that_ends_in_ram_is_an_error_and_still_works(self):
        for gpu, step, cause in [("testgpu0", "register", "not opted in"),
                                 ("testgpu2", "register ask", "could not reach them")]:
            job = self.job(step, gpu=gpu)
            answer = job.attempt("ready")
            self.expect_fields(answer, errno=errno.EXDEV)
            self.assertRegex(answer["error"], f"^{PAGES} of {PAGES} pages .* in RAM: .*{cause}")
            self.assertEqual(job.do("receive", "pagemap"), IN_RAM)

    def test_pages_that_the_gpu_cannot_take_are_an_error(self):
        job = self.job("register ask", "pin half")
        self.assertEqual(job.attempt("ready").get("error"), f"{PAGES // 2} of {PAGES} pages of "
                         "the buffer are in RAM: testgpu0 did not take them")

    def test_a_pinned_region_cannot_be_readied(self):
        self.expect_fields(self.job("register pinned").attempt("ready"), errno=errno.EINVAL)


class Run(SwitchedOff):
    def report_file(self):
        report = self.enterContext(tempfile.NamedTemporaryFile("r"))
        os.chown(report.name, OWNER["user"], -1)
        return report

    def test_as_is_moves_nothing(self):
        job = self.job("to-cpu", "register", "receive", under=AS_IS)
        self.assertEqual(job.do("pagemap"), IN_RAM)
        self.expect_fields(job.do("state"), p2p=1)

    def test_as_is_needs_no_gpu(self):
        for path in ("/dev/testgpu0", "/dev/testgpu1", "/dev/testgpu2"):
            self.addCleanup(os.chmod, path, os.stat(path).st_mode)
            os.chmod(path, 0o600)
        self.refuse("Permission denied", "run", "--", "true", **OWNER)
        done = hmm_p2p(*AS_IS[1:], "ibv_devinfo", **OWNER)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_as_is_follows_regions_through_reregistration(self):
        report = self.report_file()
        job = self.job(gpu="testgpu2", under=(*AS_IS[:-1], "--report", report.name, "--"))
        for step in ("register implicit", "reregister", "register", "reregister", "move-region"):
            self.expect_fields(job.do(step, "to-gpu", "receive", "state"), p2p=1)
        self.assertEqual(job.finish("abandon"), "")
        self.assertEqual(json.load(report), {
            "version": 1, "memory": "as-is", "regions": 2, "regions_opted_in": 2, "peer_pages": 0,
            "ram_pages": 2 * PAGES, "pages_migrated": 5 * PAGES})

    def test_as_is_says_when_there_was_nothing_to_ask_for(self):
        self.assertIn("no ODP region", self.job("register pinned", under=AS_IS).finish())

    def test_the_default_mode_asks_only_when_told_to(self):
        plain = self.job("register", under=("hmm-p2p", "run", "--"))
        self.assertEqual(plain.do("receive", "pagemap"), IN_RAM)
        self.assertIn("--odp-p2p asks", plain.finish())
        asks = self.job("register", under=("hmm-p2p", "run", "--odp-p2p", "--"))
        self.assertEqual(asks.do("receive", "pagemap"), ON_GPU)
        self.assertNotIn("--odp-p2p", asks.finish())

    def test_options_without_effect_are_refused(self):
        for options in (["as-is", "--gpu", "testgpu0"], ["as-is", "--gpu-touch", "once"],
                        ["dmabuf", "--odp-p2p"]):
            self.refuse("has no effect", "run", "--memory", *options, "--", "true")


class Stream(SwitchedOff):
    def receive(self, *options):
        receiver = self.background("stream", "recv", "--listen", "127.0.0.1", "--port", PORT,
                                   "--json", *options)
        wait_until(lambda: listening(PORT) or receiver.poll() is not None)
        self.succeed("stream", "send", "127.0.0.1", "--port", PORT, "--frames", 2, "--frame-size",
                     "4K", "--interval", 0)
        counts, errors = receiver.communicate(timeout=PATIENCE_S)
        self.assertEqual(receiver.returncode, 0, errors)
        return json.loads(counts), errors

    def test_the_ring_asks_only_when_told_to(self):
        counts, errors = self.receive()
        self.expect_fields(counts, frames_intact=2, ring_pages_on_gpu=0)
        self.assertIn("--odp-p2p asks", errors)
        counts, errors = self.receive("--odp-p2p")
        self.expect_fields(counts, frames_intact=2, ring_pages_on_gpu=counts["ring_pages"],
                           pages_migrated=0)
        self.assertNotIn("in RAM", errors)
