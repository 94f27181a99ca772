# SPDX-License-Identifier: GPL-2.0
import json
import re
import tempfile
from pathlib import Path

from jobs import OWNER, JobTest
from support import PATIENCE_S, ToolTest, hmm_p2p, listening, places_of, wait_until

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


def pages_on_gpu(pid):
    bounds = re.findall(r"^(\w+)-(\w+) rw-p", Path(f"/proc/{pid}/maps").read_text(), re.M)
    return sum(places_of(int(start, 16), (int(end, 16) - int(start, 16)) // 4096, pid).count("G")
               for start, end in bounds)


class Perftest(JobTest):
    def pair(self, options, *program, client_options=()):
        """Returns both ends' reports, and keeps the server's messages in `said`."""
        report = self.enterContext(tempfile.NamedTemporaryFile("r"))
        start = ("run", "--report", report.name)
        command = ("--", *program, "-F", "-p", PORT)
        server = self.background(*start, *options, *command)
        wait_until(lambda: listening(PORT) or server.poll() is not None)
        self.succeed(*start, *(client_options or options), *command, "127.0.0.1")
        _, self.said = server.communicate(timeout=PATIENCE_S)
        self.assertEqual(server.returncode, 0, self.said)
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
        self.assertIn("the odp_p2p switch is off", self.said)

    def test_datagrams_arrive(self):
        for tool in ("ib_send_lat", "ib_send_bw"):
            self.pair([], tool, "--odp", "-c", "UD", "-n", 50)
            self.assertRegex(self.said, "RAM is measured.*unreliable queue pair")

    def test_pages_that_never_move_are_named(self):
        pool = Path("/proc/sys/vm/nr_hugepages")
        self.addCleanup(pool.write_text, pool.read_text())
        pool.write_text("4")
        file = self.enterContext(tempfile.NamedTemporaryFile())
        file.truncate(1 << 20)
        for option, name in [("--use_hugepages", "/SYSV"), (f"--mmap={file.name}", file.name)]:
            for end in self.pair([], "ib_write_bw", "--odp", option, "-n", 20):
                self.expect_fields(end, pages=32, pages_on_gpu=0, pages_in_ram=32)
            self.assertRegex(self.said, f"32 pages .*{name}.* never move .* RAM is measured")

    def test_all_odp_puts_a_pinning_program_on_the_gpu(self):
        size, messages = 65536, 20
        server, client = (self.enterContext(tempfile.NamedTemporaryFile()) for _ in range(2))
        options = ["--all-odp", "--save-regions"]
        counts = self.model_counts_of(lambda: self.expect_resident(self.pair(
            [*options, server.name], "ib_write_bw", "-s", size, "-n", messages,
            client_options=[*options, client.name])))
        self.expect_fields(counts, to_peer=size * messages, to_ram=0)
        sent = client.read(size)
        self.assertGreater(len(set(sent)), 200)
        self.assertEqual(server.read()[size:], sent)

    def test_all_odp_shows_in_pagemap(self):
        command = ("run", "--all-odp", "--", "ib_write_bw", "--run_infinitely", "-F", "-p", PORT)
        meter = self.job(account={})
        before = meter.do("model")
        server = self.background(*command)
        wait_until(lambda: listening(PORT) or server.poll() is not None)
        client = self.background(*command, "127.0.0.1")
        wait_until(lambda: meter.do("model")["to_peer"] > before["to_peer"]
                   or client.poll() is not None)
        self.assertEqual([pages_on_gpu(end.pid) for end in (server, client)], [32, 32])

    def test_all_odp_loses_nothing_on_an_unreliable_connection(self):
        for end in self.pair(["--all-odp"], "ib_send_lat", "-c", "UC", "-s", 8192, "-n", 20):
            self.expect_fields(end, pages_on_gpu=0)
        self.assertIn("unreliable queue pair", self.said)

    def test_dmabuf_says_what_cannot_finish(self):
        options = ["--memory", "dmabuf"]
        self.assertEqual(self.refuse("ib_write_lat cannot finish", "run", *options, "--",
                                     "ib_write_lat").returncode, 2)
        self.pair(options, "ib_write_lat", "--write_with_imm", "-n", 20)
        self.assertIn("waits for data in that buffer cannot finish", self.said)


class CommandLine(ToolTest):
    def test_arguments_and_status_pass_through(self):
        words = ["[a,b]", "", "--", "--help", "bench", "$HOME"]
        done = hmm_p2p("run", "--", "sh", "-c", 'printf "%s\n" "$@"; exit 7', "sh", *words)
        self.assertEqual((done.returncode, done.stdout.splitlines(), done.stderr), (7, words, ""))

    def test_wrong_usage_exits_with_2(self):
        for cause, *words in [("PROGRAM",), ("PROGRAM", "--"), ("true", "true"),
                              ("vram", "--memory", "vram", "--", "true"),
                              ("often", "--gpu-touch", "often", "--", "true"),
                              ("no effect", "--memory", "dmabuf", "--all-odp", "--", "true")]:
            self.assertEqual(self.refuse(cause, "run", *words).returncode, 2, words)

    def test_a_program_that_takes_no_preloaded_library_is_named(self):
        self.assertIn("ldconfig is statically linked",
                      self.succeed("run", "--", "ldconfig", "--version").stderr)
        self.assertIn("mount gains privileges",
                      hmm_p2p("run", "--", "mount", "--version", **OWNER).stderr)

    def test_a_forbidden_gpu_is_a_permission_error(self):
        for path in Path("/dev").glob("testgpu*"):
            self.addCleanup(path.chmod, path.stat().st_mode)
            path.chmod(0o600)
        for options, name in [([], "testgpu0"), (["--gpu", "testgpu1"], "testgpu1")]:
            done = hmm_p2p("run", *options, "--", "true", **OWNER)
            self.assertEqual((done.returncode, done.stderr),
                             (1, f"hmm-p2p: cannot open /dev/{name}: Permission denied\n"))

    def test_bad_input_is_named(self):
        self.refuse("testgpu9", "run", "--gpu", "testgpu9", "--", "true")
        self.refuse("/absent/report", "run", "--report", "/absent/report", "--", "true")
        self.refuse("/absent/bytes", "run", "--save-regions", "/absent/bytes", "--", "true")
        self.assertEqual(self.refuse("absent", "run", "--", "absent").returncode, 127)
