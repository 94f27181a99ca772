# SPDX-License-Identifier: GPL-2.0
"""Counts and formats. No test here judges a speed."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from support import PATIENCE_S, SWITCH, ToolTest, hmm_p2p, listening, wait_until

ONE_ROUND = ("bench", "--rounds", 1, "--depths", 1)
KEYS = {"tool", "bytes", "tx_depth", "mode", "gpu_touch", "gpu_passes_per_s", "median", "unit",
        "pages_migrated"}


class BenchTest(ToolTest):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def measure(self, *arguments):
        return json.loads(self.succeed(*ONE_ROUND, "--json", *arguments).stdout)

    def expect_direct(self, result):
        self.assertGreater(result["messages"], 0)
        self.assertEqual(result["pages_migrated"], 0)
        self.assertEqual(result["payload_bytes_through_ram"], 0)
        self.assertEqual(result["pages_on_gpu"], result["pages"])
        self.assertLessEqual(result["nic_faults"], result["pages"])

    def expect_through_ram(self, result):
        """Each byte is read from RAM and written to RAM."""
        self.assertGreater(result["messages"], 0)
        self.assertGreaterEqual(result["payload_bytes_through_ram"],
                                2 * result["bytes"] * result["messages"])


class Measuring(BenchTest):
    def test_each_mode_takes_its_own_path(self):
        saved = self.directory / "results.json"
        document = self.measure("--output", saved)
        self.assertEqual(json.loads(saved.read_text()), document)
        self.assertEqual((document["version"], document["emulated"], document["complete"]),
                         (1, True, True))
        self.assertIn(document["accelerator"], ("TCG", "KVM"))
        mark = f"(emulated, {document['accelerator']})"
        modes = {result["mode"]: result for result in document["results"]}
        self.assertEqual(list(modes), ["odp-p2p", "odp-migrate", "dmabuf", "host", "staged"])
        for mode, result in modes.items():
            self.assertLessEqual(KEYS, result.keys())
            self.assertEqual(result["tool"],
                             "staged_write_bw" if mode == "staged" else "ib_write_bw")
            self.assertEqual(result["gpu_passes_per_s"] > 0, mode != "host")
        self.expect_direct(modes["odp-p2p"])
        self.expect_direct(modes["dmabuf"])
        self.assertGreater(modes["odp-migrate"]["pages_migrated"], 0)
        self.assertEqual(modes["staged"]["pages_migrated"], 0)
        self.expect_through_ram(modes["host"])
        self.expect_through_ram(modes["staged"])
        # Against a busy GPU it may complete none; the next test always counts its bytes.
        if modes["odp-migrate"]["messages"] > 0:
            self.expect_through_ram(modes["odp-migrate"])

        table = self.succeed("bench", "report", saved, "--plots", self.directory).stdout
        self.assertIn(f"MiB/s {mark}", table)
        plot = ElementTree.parse(self.directory / "ib_write_bw-t1-infinite.svg")
        self.assertIn(mark, plot.findtext("{*}title"))
        # Migration can stall a run, and 0 has no place on a logarithmic axis.
        moving = [result for result in modes.values() if not result["stalls"]]
        self.assertEqual(len(plot.findall(".//{*}circle")), len(moving))

    def test_migration_sends_every_message_through_ram(self):
        # An idle GPU takes no page back, so only a slow host can keep a message from completing.
        for seconds in (1, 4, 16):
            [result] = self.measure("--modes", "odp-migrate", "--gpu-touch", "once",
                                    "--seconds", seconds)["results"]
            if result["messages"] > 0:
                break
        self.assertGreater(result["pages_migrated"], 0)
        self.expect_through_ram(result)

    def test_server_and_client_run_the_other_tools(self):
        server = self.background("bench", "--listen", "127.0.0.1", "--port", 19100)
        wait_until(lambda: listening(19100))
        results = self.measure("--connect", "127.0.0.1", "--port", 19100, "--sizes", "1M",
                               "--modes", "odp-p2p", "--gpu-touch", 50,
                               "--tools", "ib_read_bw,ib_send_bw,ib_read_lat")["results"]
        self.assertEqual(server.wait(PATIENCE_S), 0)
        self.assertEqual([result["unit"] for result in results], ["MiB/s", "MiB/s", "us"])
        for result in results:
            self.expect_direct(result)
            self.assertLessEqual(result["gpu_passes_per_s"], 55)
        self.assertGreaterEqual(results[-1]["p99"], results[-1]["typical"])

    def test_staged_delivers_uneven_messages(self):
        results = self.measure("--modes", "staged", "--tools", "ib_read_bw", "--depths", 128,
                               "--sizes", "1,300001", "--gpu-touch", "once")["results"]
        self.assertEqual([result["messages"] > 0 for result in results], [True] * 4)

    def test_only_the_first_pass_faults(self):
        done = self.succeed("bench", "faults", "--json", "--rounds", 1, "--sizes", "8M")
        document = json.loads(done.stdout)
        self.assertIn(document["host"]["accelerator"], ("TCG", "KVM"))
        costs = document["fault_costs"]
        self.assertEqual(len(costs), 6)
        for cost in costs:
            self.assertGreater(cost["first_pass_faults"], 0)
            self.assertEqual(cost["second_pass_faults"], 0)
            self.assertEqual(cost["pages_on_gpu"], 2048 if cost["memory"] == "gpu" else 0)

    def test_discarded_pages_fault_again(self):
        done = self.succeed("bench", "faults", "--json", "--rounds", 2, "--sizes", "12K",
                            "--repeat", "--implicit", "--scatter", "--write-size", "4K")
        costs = json.loads(done.stdout)["fault_costs"]
        self.assertEqual([(cost["first_pass_faults"], cost["refaults"], cost["pages_on_gpu"],
                           len(cost["rounds"])) for cost in costs],
                         [(3, 3, 0, 2), (3, 3, 0, 2), (3, 3, 3, 2)])


class Stopping(BenchTest):
    def start_with_the_switch_flipped(self, *arguments):
        self.set_switch("N")
        bench = self.background("bench", "--json", "--depths", 1, "--seconds", 1,
                                "--rounds", 1000, *(arguments or ("--modes", "odp-p2p")))
        wait_until(lambda: SWITCH.read_text() == "Y\n")
        return bench

    def expect_no_perftest(self):
        wait_until(lambda: "ib_write_bw" not in subprocess.getoutput("cat /proc/[0-9]*/comm"))

    def test_sigint_restores_the_switch_and_keeps_the_results(self):
        bench = self.start_with_the_switch_flipped("--modes", "host,odp-p2p")
        bench.send_signal(signal.SIGINT)
        self.assertEqual(bench.wait(PATIENCE_S), -signal.SIGINT)
        self.assertEqual(SWITCH.read_text(), "N\n")
        document = json.load(bench.stdout)
        self.assertEqual((document["complete"], document["results"][0]["mode"]), (False, "host"))
        self.expect_no_perftest()

    def test_sigterm_restores_the_switch_and_a_second_bench_is_refused_meanwhile(self):
        bench = self.start_with_the_switch_flipped()
        self.refuse("another hmm-p2p bench", *ONE_ROUND, "--modes", "odp-migrate")
        bench.terminate()
        self.assertEqual(bench.wait(PATIENCE_S), -signal.SIGTERM)
        self.assertEqual(SWITCH.read_text(), "N\n")
        self.expect_no_perftest()

    def test_a_server_fails_when_its_client_dies(self):
        server = self.background("bench", "--listen", "127.0.0.1", "--port", 19110)
        wait_until(lambda: listening(19110))
        client = self.background("bench", "--connect", "127.0.0.1", "--port", 19110,
                                 "--modes", "host", "--rounds", 1000)
        self.assertIn("[1/", client.stderr.readline())
        client.kill()
        self.assertEqual(server.wait(PATIENCE_S), 1)
        self.expect_no_perftest()

    def test_sigkill_restores_the_switch(self):
        self.start_with_the_switch_flipped().kill()
        wait_until(lambda: SWITCH.read_text() == "N\n")
        self.expect_no_perftest()


class BadInput(BenchTest):
    def test_wrong_usage_exits_2(self):
        for option, value in [("--sizes", "0"), ("--sizes", "2G"), ("--modes", "fast"),
                              ("--tools", "ib_atomic_bw"), ("--depths", "0"), ("--rounds", "-1"),
                              ("--gpu-touch", "often"), ("--preset", "all"), ("--listen", ""),
                              ("--connect", "")]:
            done = self.refuse(value or option, "bench", option, value)
            self.assertEqual((done.returncode, done.stdout), (2, ""))

    def test_no_command_ignores_words_after_dashes(self):
        for command in ("bench", "doctor", "status"):
            self.assertEqual(self.refuse("stray", command, "--", "stray").returncode, 2)

    def test_what_the_machine_lacks_exits_1(self):
        for option, value in [("--nic", "mlx5_9"), ("--gpu", "testgpu9"),
                              ("--output", "/absent/results.json")]:
            done = self.refuse(value, "bench", option, value)
            self.assertEqual((done.returncode, done.stdout), (1, ""))

    def test_perftest_gets_the_arguments_given_for_it(self):
        self.assertEqual(self.measure("--modes", "host", "--perftest-arg=--no_ddp")["failures"], [])
        self.refuse("--no_such_thing", *ONE_ROUND, "--modes", "host",
                    "--perftest-arg=--no_such_thing")

    def test_files_that_are_not_results(self):
        path = self.directory / "file"
        for text, cause in [("", "not a results file"), ('{"version": 9}', "version is 9"),
                            ('{"version": 1}', "results")]:
            path.write_text(text)
            self.refuse(cause, "bench", "report", path)

    def test_a_failing_perftest_is_reported_in_its_own_words(self):
        fake = self.directory / "ib_write_bw"
        fake.write_text("#!/bin/sh\necho out of luck >&2\nexit 1\n")
        fake.chmod(0o755)
        done = hmm_p2p(*ONE_ROUND, "--json", "--modes", "host",
                       env={"PATH": f"{self.directory}:{os.environ['PATH']}"})
        self.assertEqual(done.returncode, 1)
        self.assertIn("out of luck", json.loads(done.stdout)["failures"][0]["reason"])
