# SPDX-License-Identifier: GPL-2.0
"""Under `run`, a region of any shape still works, and pages that stay in RAM are explained."""

import errno

from jobs import AS_IS, BYTES, IN_RAM, ON_GPU, PAGES, RUN, JobTest

HALF = {"gpu": PAGES // 2, "ram": PAGES // 2}


def run_with(*options):
    return (*RUN[:-1], *options, "--")


class Shapes(JobTest):
    def test_a_sparse_pool_stays_sparse(self):
        job = self.job("map pool", "fill", "register", "connect",
                       under=run_with("--gpu-touch", "infinite"))
        self.assertEqual(job.do("pagemap"), ON_GPU)
        self.assertIn(f"has {2047 * PAGES} untouched pages, which get no memory", job.finish())

    def test_a_small_untouched_buffer_is_given_vram(self):
        job = self.job("register", under=RUN)
        self.assertEqual(job.do("pagemap"), ON_GPU)
        self.assertEqual(job.finish(), f"hmm-p2p run: 0 pages migrated to RAM, {PAGES} of {PAGES} "
                         "pages on the GPU at the end, 0 GPU passes\n")

    def test_only_what_fits_in_vram_moves(self):
        job = self.job("map large", "fill all", "register", "connect",
                       under=run_with("--gpu", "testgpu2"))
        self.assertEqual(job.do("pagemap"), {"gpu": 16 * PAGES, "ram": 8 * PAGES})
        said = job.finish()
        self.assertIn(f"has {8 * PAGES} pages that do not fit in the free VRAM of testgpu2", said)
        self.assertIn(": 0 pages migrated to RAM", said)

    def test_a_region_that_is_mapped_later_moves_at_the_connection(self):
        job = self.job("protect none", "register", "protect write", "fill", "receive", under=RUN)
        self.assertEqual(job.do("pagemap"), ON_GPU)
        self.assertEqual(len(job.finish().splitlines()), 1)

    def test_a_region_that_is_mapped_too_late_is_named(self):
        job = self.job("protect none", "register", "protect write", "fill", under=RUN)
        self.assertEqual(job.do("pagemap"), IN_RAM)
        self.assertRegex(job.finish(), f"region of {BYTES} bytes at 0x.* not mapped yet.*\n"
                         f".* 0 of {PAGES} pages on the GPU")

    def test_protected_parts_do_not_stop_the_rest(self):
        for step, places in [("protect none half", HALF), ("protect half", ON_GPU)]:
            job = self.job("fill", step, "register", "connect", under=RUN)
            self.assertEqual(job.do("pagemap"), places)
            self.assertNotIn("cannot", job.finish())

    def test_a_region_that_was_unmapped_is_no_error(self):
        job = self.job("map", "register", "map", "connect", under=RUN)
        self.assertNotIn("cannot", job.finish())

    def test_shared_and_file_pages_are_left_alone(self):
        for step, name in [("map shared pool", "/dev/zero"), ("map file pool", "/memfd:job")]:
            job = self.job(step, "fill", "register", "connect", under=RUN)
            self.assertEqual(job.do("pagemap"), IN_RAM)
            self.assertRegex(job.finish(), f"{name}.* never move to a GPU, so RAM is measured")

    def test_pages_that_another_region_pins_are_named(self):
        job = self.job("fill", "pin half", "register", under=RUN)
        self.assertEqual(job.do("pagemap"), HALF)
        self.assertRegex(job.finish(), f"has {PAGES // 2} pages that testgpu0 did not take.*\n"
                         ".*1 other region was pinned in RAM")

    def test_pages_that_the_cpu_takes_back_are_named_if_the_nic_uses_them(self):
        for step in ("lock half", "to-cpu half"):
            job = self.job("register", "connect", step, "receive", under=RUN)
            self.assertEqual(job.do("pagemap"), HALF)
            self.assertIn("RAM is measured. The CPU has touched them", job.finish())
        job = self.job("register", "receive", "to-cpu", under=RUN)
        self.assertNotIn("RAM is measured", job.finish())

    def test_pages_that_a_child_shares_are_named(self):
        job = self.job("register", "connect", "fork", "receive", under=RUN)
        self.assertEqual(job.do("reap", "pagemap"), IN_RAM)
        self.assertIn("RAM is measured", job.finish())

    def test_regions_with_nothing_to_move_are_named_beside_one_that_moved(self):
        said = self.job("register", "register tiny", "register implicit", under=RUN).finish()
        self.assertRegex(said, "region of 100 bytes .* no whole page")
        self.assertIn("an implicit region has no range to move", said)

    def test_a_connection_with_no_region_is_named(self):
        for under in (RUN, AS_IS, run_with("--memory", "dmabuf")):
            self.assertIn("run has seen no region", self.job("connect", under=under).finish())

    def test_datagrams_survive_the_cpu_reading_their_neighbours(self):
        for step, options in [("register", ()), ("register", ("--gpu-touch", "infinite")),
                              ("register pinned", ("--all-odp",))]:
            job = self.job("fill", step, "datagrams", under=run_with(*options))
            self.assertEqual(job.do("pagemap"), IN_RAM)
            self.assertIn("unreliable queue pair", job.finish())

    def test_a_buffer_too_large_for_a_dma_buf_stays_in_ram(self):
        job = self.job("map pool", "register", under=run_with("--memory", "dmabuf"))
        self.assertRegex(job.finish(), "stays in RAM, so RAM is measured: cannot allocate")


class AllOdp(JobTest):
    UNDER = run_with("--memory", "as-is", "--all-odp")

    def test_a_pinned_buffer_stays_on_the_gpu(self):
        self.set_switch("N")
        job = self.job("to-gpu", "register pinned", under=self.UNDER)
        for step in ("pagemap", "move-region", "reregister pinned"):
            job.do(step)
            self.expect_fields(self.model_counts_of(lambda: job.do("receive")),
                               to_peer=BYTES, to_ram=0)
            self.assertEqual(job.do("pagemap"), ON_GPU)

    def test_an_untouched_buffer_receives_datagrams(self):
        job = self.job("register pinned", "datagrams", under=self.UNDER)
        self.assertIn("mapped in the NIC now", job.finish())

    def test_a_program_with_queues_of_its_own_keeps_pinning(self):
        job = self.job("to-gpu", "devx", "register pinned", "receive", under=self.UNDER)
        self.assertEqual(job.do("pagemap"), IN_RAM)
        self.assertIn("stays pinned: the program drives the NIC's queues", job.finish())

    def test_what_could_not_be_pinned_still_fails(self):
        for step, cause in [("protect half", "the CPU lacks the access"),
                            ("map-vram", "it is a device's memory")]:
            job = self.job(step, under=self.UNDER)
            self.expect_fields(job.attempt("register pinned"), errno=errno.EFAULT)
            self.assertIn(f"stays pinned: {cause}", job.finish())
