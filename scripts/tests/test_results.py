# SPDX-License-Identifier: GPL-2.0
import unittest

from hmmlab.testing import differences, parsers
from hmmlab.testing.mpi import adds_up
from hmmlab.testing.results import (Outcome, Result, at_least, expect_skips, fail_unexpected_skips,
                                    summary, with_status)

PASS = Result("good", Outcome.PASSED)


def outcomes(results):
    return {result.name: result.outcome.value for result in results}


class Differences(unittest.TestCase):
    def test_a_reason_applies_to_the_gpus_that_it_names(self):
        text = '[[difference]]\ngpus = ["drm"]\nreason = """two\n lines"""\ntests = ["A.*", "B.x"]'
        self.assertEqual(differences.reasons(text, "drm"), {"A.*": "two lines", "B.x": "two lines"})
        self.assertEqual(differences.reasons(text, "amdgpu"), {})

    def test_each_test_is_named_and_a_stale_entry_fails(self):
        results = differences.left_out(["A.x", "A.y", "C.z"], {"A.*": "why", "B.x": "gone"})
        self.assertEqual(outcomes(results), {"A.x": "skipped", "A.y": "skipped", "B.x": "failed"})
        self.assertEqual(results[0].detail, "why")


class Parsers(unittest.TestCase):
    def test_ktap(self):
        results = parsers.ktap("TAP version 13\n1..3\nok 1 a.x\n# a.c:1: expected 0\nnot ok 2 a.y\n"
                               "ok 3 a.z # SKIP no device\n# Totals: pass:1\n")
        self.assertEqual(outcomes(results), {"a.x": "passed", "a.y": "failed", "a.z": "skipped"})
        self.assertEqual([result.detail for result in results],
                         ["", "# a.c:1: expected 0", "no device"])

    def test_ktap_that_stops_short_of_its_plan(self):
        self.assertEqual(outcomes(parsers.ktap("1..2\nok 1 a\n")),
                         {"a": "passed", "plan": "failed"})

    def test_gtest(self):
        results = parsers.gtest(
            "[ RUN      ] A.x\n[       OK ] A.x (1 ms)\n"
            "[ RUN      ] A.y/0\nwrong\n[  FAILED  ] A.y/0, where GetParam() = 1 (2 ms)\n"
            "[ RUN      ] A.z\na.cpp:3: Skipped\nno NIC\n\n[  SKIPPED ] A.z (0 ms)\n"
            "[ RUN      ] A.crash\nSegmentation fault\n")
        self.assertEqual(outcomes(results), {"A.x": "passed", "A.y/0": "failed", "A.z": "skipped",
                                             "A.crash": "failed"})
        self.assertEqual(results[2].detail, "no NIC")

    def test_gtest_names(self):
        listing = "Note: a filter\nA.\n  x\n  y/0  # GetParam() = 1\nP/B.  # TypeParam = int\n  z\n"
        self.assertEqual(parsers.gtest_names(listing), ["A.x", "A.y/0", "P/B.z"])

    def test_unittest(self):
        results = parsers.unittest(
            "test_a (m.C.test_a) ... ok\ntest_b (m.C.test_b)\nIts docstring ... noise\nok\n"
            "test_c (m.C.test_c) ... skipped 'no XRC'\ntest_d (m.C.test_d) ... FAIL\n\n"
            + "=" * 70 + "\nFAIL: test_d (m.C.test_d)\nAssertionError\n")
        self.assertEqual(outcomes(results), {"m.C.test_a": "passed", "m.C.test_b": "passed",
                                             "m.C.test_c": "skipped", "m.C.test_d": "failed"})
        self.assertIn("AssertionError", results[3].detail)


class Rules(unittest.TestCase):
    def test_only_expected_skips_stay_skips(self):
        skips = [Result("xrc", Outcome.SKIPPED), Result("rc", Outcome.SKIPPED)]
        self.assertEqual(outcomes(fail_unexpected_skips(expect_skips(skips, "x*"))),
                         {"xrc": "skipped", "rc": "failed"})

    def test_bad_status_fails_although_every_test_passed(self):
        self.assertEqual(summary(with_status([PASS], 0, "")), "1 passed, 0 failed, 0 skipped")
        self.assertEqual(summary(with_status([PASS], 139, "")), "1 passed, 1 failed, 0 skipped")

    def test_running_nothing_fails(self):
        self.assertEqual(outcomes(with_status([], 0, "")), {"no test ran": "failed"})

    def test_lost_passes_fail(self):
        self.assertEqual(summary(at_least([PASS], 2)), "1 passed, 1 failed, 0 skipped")

    def test_ucx_counts_leave_no_byte_unexplained(self):
        size = 64 << 20
        counts = {"payload_to_peer": size, "payload_from_peer": size + 4096,
                  "payload_resent": 4096, "payload_from_ram": 9000}
        self.assertTrue(adds_up(counts, size, True))
        for wrong in [{"payload_from_peer": 2 * size}, {"payload_from_peer": size - 1},
                      {"payload_from_ram": 1 << 20}, {"payload_to_peer": size + 1}]:
            self.assertFalse(adds_up(counts | wrong, size, True), wrong)
