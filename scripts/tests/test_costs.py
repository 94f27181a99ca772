# SPDX-License-Identifier: GPL-2.0
import os
from dataclasses import replace

from hmmlab.suites.costs import BUDGET_CASE, BUDGET_ROUTE, judge
from hmmlab.support.errors import LabError
from hmmlab.testing.cost_file import CostFile
from hmmlab.testing.fault_costs import Cost, estimate, taking_turns
from hmmlab.testing.results import Outcome

from .support import InDirectory

USUAL = Cost(register=50_000, fault=200_000, invalidate=100_000, refault=200_000,
             deregister=150_000, pages=512, pages_on_gpu=0, faults=1, needless_faults=0,
             refaults=1, kernel_bytes=4096)


class Limits(InDirectory):
    def failures(self, name, route="switch", **changes):
        subjects = {f"{setting}/{memory}": USUAL
                    for setting in ("stock", "off", "on") for memory in ("absent", "ram")}
        subjects["on/gpu"] = replace(USUAL, pages_on_gpu=512)
        subjects[name] = replace(subjects[name], **changes)
        return [result.name.split(": ")[1] for result in judge(route, {BUDGET_CASE: subjects})
                if result.outcome is Outcome.FAILED]

    def test_each_subject_in_ram_is_held_to_stock(self):
        for name in ("off/absent", "off/ram", "on/absent", "on/ram"):
            self.assertEqual(self.failures(name, fault=210_000), [])
            self.assertEqual(self.failures(name, fault=210_001),
                             [f"fault, {name} over stock/{name.partition('/')[2]}"])

    def test_the_invalidation_counts(self):
        self.assertEqual(self.failures("off/ram", invalidate=115_001),
                         ["repeated, off/ram over stock/ram"])

    def test_the_gpu_is_held_to_ram(self):
        self.assertEqual(self.failures("on/gpu", fault=229_999), [])
        self.assertEqual(self.failures("on/gpu", fault=230_001), ["fault, on/gpu over on/ram"])

    def test_one_folio_has_a_budget(self):
        self.assertEqual(self.failures("on/gpu", BUDGET_ROUTE, deregister=200_000), [])
        self.assertEqual(self.failures("on/gpu", BUDGET_ROUTE, deregister=200_001),
                         ["fault and deregistration, on/gpu over the budget"])

    def test_a_cheap_step_that_did_something_else_fails(self):
        for change in ({"pages_on_gpu": 511}, {"faults": 0}, {"refaults": 0},
                       {"needless_faults": 1}):
            self.assertEqual(self.failures("on/gpu", **change),
                             ["pages stay in place, and only unmapped ones fault"])


class Method(InDirectory):
    def test_a_step_is_its_lower_quartile_and_freeing_pages_is_left_out(self):
        rounds = [{"register_ns": 1, "fault_ns": fault, "discard_ns": 70, "refault_ns": 2,
                   "deregister_ns": 3, "bare_discard_ns": 50} for fault in (700, 90, 900, 100, 800)]
        cost = estimate({"rounds": rounds, "bytes": 4096, "pages_on_gpu": 0, "kernel_bytes": 0,
                         "first_pass_faults": 1, "second_pass_faults": 0, "refaults": 1})
        self.assertEqual((cost.fault, cost.repeated, cost.life), (100, 22, 104))

    def test_the_lab_gets_its_cpus_back(self):
        before = os.sched_getaffinity(0), os.sched_getscheduler(0)
        with self.assertRaises(LabError), taking_turns():
            self.assertEqual((len(os.sched_getaffinity(0)), os.sched_getscheduler(0)),
                             (1, os.SCHED_BATCH))
            raise LabError("the guest failed")
        self.assertEqual((os.sched_getaffinity(0), os.sched_getscheduler(0)), before)


class Stored(InDirectory):
    def test_the_file_reads_back_and_others_are_refused(self):
        path, saved = self.top / "costs.json", CostFile("Linux", {"4 KiB": {"on/ram": USUAL}})
        path.write_text(saved.text())
        self.assertEqual(CostFile.load(path), saved)
        for text in (saved.text().replace('"version": 1', '"version": 2'), "[]", "{",
                     saved.text().replace('"fault"', '"vault"')):
            path.write_text(text)
            with self.assertRaisesRegex(LabError, "malformed"):
                CostFile.load(path)
