# SPDX-License-Identifier: GPL-2.0
"""A job that asks where it cannot be direct. Each class needs a guest of its own."""

import errno

from jobs import AS_IS, BYTES, IN_RAM, PAGES, JobTest


class NoRoute(JobTest):
    def test_status_names_the_route(self):
        job = self.job("to-gpu", "register", "receive", under=AS_IS)
        self.assertEqual(job.do("pagemap"), IN_RAM)
        self.expect_status(job, "ram", "no_route", migrated={"no_route": PAGES})
        self.assertIn(f"{PAGES} pages migrated to RAM", job.finish())


class StockKernel(JobTest):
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
