# SPDX-License-Identifier: GPL-2.0
import json
import tempfile
from pathlib import Path

from support import PATIENCE_S, ToolTest, hmm_p2p, listening, wait_until

REGISTER = ("python3", "-S", Path(__file__).with_name("register.py"))
PORT = 19000


class Regions(ToolTest):
    def test_whole_pages_move_at_registration_and_stay_afterwards(self):
        done = self.succeed("run", "--", *REGISTER)
        self.assertEqual(done.stdout.split(), ["-GGGG-", "-GGGG-"])
        self.assertIn("0 pages migrated to RAM, 4 of 4 pages on the GPU", done.stderr)

    def test_a_touching_gpu_takes_pages_back_and_a_child_exits_cleanly(self):
        done = self.succeed("run", "--gpu-touch", "infinite", "--", *REGISTER, "touched", "fork")
        self.assertEqual(done.stdout.split()[1], "-GGGG-")
        self.assertEqual(done.stderr.count("pages migrated to RAM"), 1)

    def test_a_saved_region_has_its_whole_pages_and_stays_on_the_gpu(self):
        saved = self.enterContext(tempfile.NamedTemporaryFile())
        done = self.succeed("run", "--save-regions", saved.name, "--", *REGISTER, "contents")
        _, places, contents = done.stdout.split()
        self.assertEqual(places, "-GGGG-")
        self.assertEqual(saved.read(), bytes.fromhex(contents)[4096:-4096])

    def test_a_pinned_region_is_left_alone_with_a_hint(self):
        done = self.succeed("run", "--", *REGISTER, "pinned")
        self.assertEqual(done.stdout.split(), ["------", "------"])
        self.assertIn("no explicit ODP region", done.stderr)


class Perftest(ToolTest):
    def pair(self, options, *program):
        report = self.enterContext(tempfile.NamedTemporaryFile("r"))
        command = ("run", "--report", report.name, *options, "--", *program, "-F", "-p", PORT)
        server = self.background(*command)
        wait_until(lambda: listening(PORT) or server.poll() is not None)
        self.succeed(*command, "127.0.0.1")
        self.assertEqual(server.wait(PATIENCE_S), 0, server.stderr.read())
        ends = [json.loads(line) for line in report]
        self.assertEqual(len(ends), 2)
        return ends

    def expect_resident(self, ends):
        for end in ends:
            self.assertEqual(end["pages_migrated"], 0)
            self.assertEqual(end["pages_on_gpu"], end["pages"])

    def test_small_receives_are_not_scattered_by_the_cpu(self):
        self.expect_resident(self.pair([], "ib_send_bw", "--odp", "-s", 16, "-n", 50))

    def test_inline_sends_do_not_migrate(self):
        for api in ([], ["--use_old_post_send"]):
            self.expect_resident(self.pair([], "ib_send_lat", "--odp", "-s", 16, "-n", 20, *api))

    def test_inline_payloads_arrive(self):
        # Each end waits for the other's counter in the payload.
        self.pair(["--gpu-touch", "infinite"], "ib_write_lat", "--odp", "-s", 16, "-n", 20)

    def test_the_switch_off_migrates(self):
        self.set_switch("N")
        for end in self.pair([], "ib_read_bw", "--odp", "-s", "65536", "-n", 20):
            self.assertGreaterEqual(end["pages_migrated"], 16)


class CommandLine(ToolTest):
    def test_arguments_and_status_pass_through(self):
        words = ["[a,b]", "", "--", "--help", "bench", "$HOME"]
        done = hmm_p2p("run", "--", "sh", "-c", 'printf "%s\n" "$@"; exit 7', "sh", *words)
        self.assertEqual((done.returncode, done.stdout.splitlines(), done.stderr), (7, words, ""))

    def test_bad_input_is_named(self):
        self.refuse("PROGRAM", "run")
        self.refuse("vram", "run", "--memory", "vram", "--", "true")
        self.refuse("often", "run", "--gpu-touch", "often", "--", "true")
        self.refuse("testgpu9", "run", "--gpu", "testgpu9", "--", "true")
        self.refuse("/absent/report", "run", "--report", "/absent/report", "--", "true")
        self.refuse("/absent/bytes", "run", "--save-regions", "/absent/bytes", "--", "true")
        self.assertEqual(self.refuse("absent", "run", "--", "absent").returncode, 127)
