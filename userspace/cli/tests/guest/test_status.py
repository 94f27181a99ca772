# SPDX-License-Identifier: GPL-2.0
"""hmm-p2p status on each state of a region, brought about for real."""

import json
import os
import subprocess
from pathlib import Path

from jobs import AS_IS, IN_RAM, ON_GPU, PAGES, JobTest
from support import PATIENCE_S, wait_until

HALF = PAGES // 2


class Reasons(JobTest):
    def test_a_region_through_its_life(self):
        job = self.job("register ask")
        self.expect_status(job, "unknown", "nothing_mapped", peer_pages=0, ram_pages=0)
        self.assertEqual(job.do("receive", "pagemap"), IN_RAM)
        self.expect_status(job, "ram", "in_ram", ram_pages=PAGES, migrated={})
        self.assertEqual(job.do("ready", "pagemap"), ON_GPU)
        self.expect_status(job, "direct", "on_peer", peer_pages=PAGES, ram_pages=0, advice=None)
        job.do("to-cpu half", "receive")
        self.expect_status(job, "partly", "in_ram", peer_pages=HALF, ram_pages=HALF, migrated={})

    def test_the_switch_opts_in_an_implicit_region(self):
        self.set_switch("Y")
        job = self.job("to-gpu", "register implicit", "receive")
        self.expect_status(job, "direct", "on_peer", odp="implicit", length=None, peer_pages=PAGES)

    def test_ram_that_is_not_opted_in(self):
        self.set_switch("N")
        self.expect_status(self.job("register", "receive"), "ram", "in_ram", "not_opted_in")

    def test_registrations_that_are_not_on_demand(self):
        job = self.job("register pinned ask")
        self.expect_status(job, "ram", "pinned", peer_pages=None)
        job.do("register dmabuf")
        self.expect_status(job, "unknown", "dmabuf")

    def test_no_alias(self):
        job = self.job("to-gpu", "register ask", "receive", gpu="testgpu2")
        self.assertEqual(job.do("pagemap"), IN_RAM)
        self.expect_status(job, "ram", "no_alias", migrated={"no_alias": PAGES})
        # Between two faults, with the pages back on the GPU, the verdict stands.
        self.assertEqual(job.do("to-gpu", "pagemap"), ON_GPU)
        self.expect_status(job, "ram", "no_alias", ram_pages=0)

    def test_outside_the_window(self):
        job = self.job("to-gpu half top", "to-gpu", "register ask", "receive", gpu="testgpu1")
        self.assertEqual(job.do("pagemap"), {"gpu": HALF, "ram": HALF})
        self.expect_status(job, "partly", "outside_window", peer_pages=HALF, ram_pages=HALF)

    def test_shared_with_a_child_and_then_direct_again(self):
        job = self.job("to-gpu", "register ask", "fork", "receive")
        self.assertEqual(job.do("pagemap"), IN_RAM)
        migrated = {"shared_with_child": PAGES}
        region = self.expect_status(job, "ram", "shared_with_child", migrated=migrated)
        self.assertIn("MADV_DONTFORK", region["advice"])
        job.do("reap", "ready", "receive")
        region = self.expect_status(job, "direct", "on_peer", migrated=migrated)
        self.assertIn("migrated earlier", region["note"])

    def test_userfaultfd(self):
        job = self.job("to-gpu", "track", "register ask", "receive", account={})
        self.assertEqual(job.do("pagemap"), IN_RAM)
        self.expect_status(job, "ram", "userfaultfd", migrated={"userfaultfd": PAGES})

    def test_hugetlb(self):
        pool = Path("/proc/sys/vm/nr_overcommit_hugepages")
        self.addCleanup(pool.write_text, pool.read_text())
        pool.write_text("1")
        job = self.job("huge-page", "register hugetlb", "to-cpu", under=AS_IS)
        self.expect_status(job, "ram", "hugetlb")
        self.assertIn("ignored the request", job.finish())

    def test_another_driver(self):
        subprocess.check_call(["modprobe", "rdma_rxe"])
        subprocess.check_call("rdma link add rxe_status type rxe netdev lo".split())
        self.addCleanup(subprocess.check_call, "rdma link delete rxe_status".split())
        job = self.job("register ask", nic="rxe_status", account={})
        self.assertEqual(job.do("state"), {"capable": 0})
        self.expect_status(job, "unknown", "other_driver", nic="rxe_status")


class Processes(JobTest):
    def test_a_thread_s_region_belongs_to_its_process(self):
        job = self.job("register thread")
        self.assertEqual(len(self.regions("--pid", job.pid)), 1)
        job.do("register thread stay")
        for thread in os.listdir(f"/proc/{job.pid}/task"):
            self.assertEqual([region["pid"] for region in self.regions("--pid", thread)], [job.pid])

    def test_regions_that_fill_many_messages(self):
        regions = self.regions("--pid", self.job("crowd").pid)
        self.assertEqual(len({region["mrn"] for region in regions}), 300)
        self.assertEqual({region["peer_pages"] for region in regions}, {0})

    def test_a_name_stays_text(self):
        self.job("register", 'rename \x1b[2J"\\')
        self.assertEqual([region["process"] for region in self.regions()], ['\x1b[2J"\\'])
        self.assertIn(' ?[2J"\\ ', self.status())

    def test_no_regions(self):
        self.assertEqual(self.regions(), [])
        self.assertIn("Process 1 has no memory region", self.status("--pid", 1))

    def test_bad_input_is_named(self):
        self.refuse("no process", "status", "--pid", 2**31 - 1)
        for pid in ("0", "-1", "job", 2**40):
            self.refuse("--pid", "status", f"--pid={pid}")
        self.refuse("--watch", "status", "--interval", 1)
        for seconds in (0, "nan"):
            self.refuse("--interval", "status", "--watch", "--interval", seconds)


class Watch(JobTest):
    def test_it_follows_a_process_to_its_end_and_forgets_old_causes(self):
        job = self.job("to-gpu", "register ask", "fork", "receive")
        watch = self.background("status", "--pid", job.pid, "--json", "--watch", "--interval", 0.1)

        def await_report(verdict, reason):
            wait_until(lambda: any((region["verdict"], region["reasons"]) == (verdict, [reason])
                                   for region in json.loads(watch.stdout.readline())["regions"]))

        await_report("ram", "shared_with_child")
        job.do("reap", "ready")
        await_report("direct", "on_peer")
        job.do("to-cpu", "receive")
        await_report("ram", "in_ram")
        job.finish()
        watch.communicate(timeout=PATIENCE_S)
        self.assertEqual(watch.returncode, 0)
