# SPDX-License-Identifier: GPL-2.0
"""A program under `run` that never reaches exit() is still told about RAM."""

from jobs import RUN, JobTest


class Endings(JobTest):
    def test_an_exit_without_handlers_is_named(self):
        self.assertIn("ended with _exit()", self.job("register", under=RUN).finish("_exit"))

    def test_a_closed_device_still_gives_counts(self):
        self.assertIn("256 of 256 pages on the GPU",
                      self.job("register", "receive", under=RUN).finish("abandon"))

    def test_a_running_program_hears_that_the_nic_cannot_reach_its_pages(self):
        job = self.job("register", under=(*RUN[:-1], "--gpu", "testgpu2", "--"), gpu="testgpu2")
        # The NIC faults before the watch starts, so a slow host cannot outlast it.
        job.do("prefetch", "connect")
        job.listen_for("RAM is measured. The NIC could not reach them")

    def test_a_running_program_hears_that_nothing_moved(self):
        self.assertIn("--all-odp", self.job("register pinned", "connect", under=RUN)
                      .listen_for("nothing has moved to the GPU"))
