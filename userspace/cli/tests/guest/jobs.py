# SPDX-License-Identifier: GPL-2.0
"""Steers ../job.cpp. Jobs, and the tools that look at them, run as two users without privilege."""

import json
import subprocess
import threading

from support import PATIENCE_S, ToolTest, hmm_p2p

PAGES = 256
BYTES = PAGES * 4096
ON_GPU = {"gpu": PAGES, "ram": 0}
IN_RAM = {"gpu": 0, "ram": PAGES}
RUN = ("hmm-p2p", "run", "--")
AS_IS = ("hmm-p2p", "run", "--memory", "as-is", "--")
OWNER = {"user": 1000, "group": 1000, "extra_groups": []}
ONLOOKER = {"user": 65534, "group": 65534, "extra_groups": []}


class Job(subprocess.Popen):
    def __init__(self, under=(), nic="mlx5_0", gpu="testgpu0", account=OWNER):
        super().__init__([*under, "hmm-p2p-test-job", nic, gpu], text=True, stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, stderr=subprocess.PIPE, **account)

    def attempt(self, step):
        print(step, file=self.stdin, flush=True)
        answer = self.stdout.readline()
        assert answer, self.stderr.read()
        return json.loads(answer)

    def do(self, *steps):
        """Returns the answer to the last step."""
        answer = {}
        for step in steps:
            answer = self.attempt(step)
            assert "error" not in answer and answer.get("intact", 1), (step, answer)
        return answer

    def listen_for(self, words):
        """Reads the standard error of a job that is still running, up to a line with the words."""
        alarm = threading.Timer(PATIENCE_S, self.kill)
        alarm.start()
        found = next((line for line in self.stderr if words in line), None)
        alarm.cancel()
        assert found, f"the job never said {words!r}"
        return found

    def finish(self, last_step=""):
        """Returns the standard error."""
        _, errors = self.communicate(last_step, PATIENCE_S)
        assert self.returncode == 0, errors
        return errors


class JobTest(ToolTest):
    def job(self, *steps, **options):
        job = self.enterContext(Job(**options))
        job.do(*steps)
        return job

    def status(self, *arguments):
        done = hmm_p2p("status", *arguments, **ONLOOKER)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def regions(self, *arguments):
        report = json.loads(self.status("--json", *arguments))
        self.assertEqual(report["version"], 1)
        return report["regions"]

    def expect_fields(self, actual, **expected):
        self.assertEqual({key: actual.get(key, "absent") for key in expected}, expected, actual)

    def expect_status(self, job, verdict, *reasons, **fields):
        (region,) = self.regions("--pid", job.pid)
        self.expect_fields(region, pid=job.pid, verdict=verdict, reason=reasons[0],
                           reasons=list(reasons), **fields)
        return region

    def model_counts_of(self, action):
        """The model's registers need root, so a job of root's reads them."""
        meter = self.job(account={})
        before = meter.do("model")
        action()
        return {name: count - before[name] for name, count in meter.do("model").items()}
