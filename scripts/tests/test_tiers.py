# SPDX-License-Identifier: GPL-2.0
from types import SimpleNamespace
from unittest import mock

from hmmlab.builds.mutation import Mutant
from hmmlab.host.cache import Cache
from hmmlab.host.settings import PACKAGE, REPOSITORY, Settings
from hmmlab.suites.mutants import failures, judge
from hmmlab.testing import ledger, parsers
from hmmlab.testing.results import Outcome, Result
from hmmlab.testing.suite import Check, Context, all_suites
from hmmlab.vm.boot import GuestFailure

from .support import InDirectory, write

PASSED = [Result("a", Outcome.PASSED), Result("b", Outcome.SKIPPED, "why", expected=True)]


class Ledger(InDirectory):
    check = Check("kselftests:switch", list)

    def setUp(self):
        super().setUp()
        self.base = SimpleNamespace(revision="7.3.8")
        self.enterContext(mock.patch.object(ledger, "kernel_base", lambda _: self.base))
        write(self.top, {"selftests/a.c": "a", "Kconfig.fragment": "", "docs/lab.md": ""})
        self.open().record(self.check, PASSED)

    def open(self, **environment):
        lab = SimpleNamespace(settings=Settings(self.top, self.top, 1), sysroot=self.top,
                              cache=Cache(self.top / "cache"), sources=len)
        return ledger.Ledger(Context(lab, environment=environment), [self.check])

    def test_pass_outlives_the_process_and_changes_to_other_files(self):
        write(self.top, {"docs/lab.md": "new", "userspace/a.cpp": "new"})
        self.assertEqual(self.open().recall(self.check), PASSED)

    def test_each_kind_of_input_counts(self):
        self.assertIsNone(self.open(GTEST_FILTER="A*").recall(self.check))
        self.assertIsNone(self.open().recall(Check(self.check.name, list, parameters="other")))
        for change in [lambda: write(self.top, {"selftests/a.c": "b"}),
                       lambda: write(self.top, {"patches/new.patch": ""}),
                       lambda: write(self.top, {"Kconfig.fragment": "CONFIG_A=y"}),
                       lambda: setattr(self.base, "revision", "7.3.9")]:
            self.open().record(self.check, PASSED)
            change()
            self.assertIsNone(self.open().recall(self.check))

    def test_failure_strikes_a_pass_out(self):
        self.open().record(self.check, [Result("a", Outcome.FAILED)])
        self.assertIsNone(self.open().recall(self.check))

    def test_pass_during_an_edit_is_not_kept(self):
        running = self.open()
        write(self.top, {"selftests/a.c": "b"})
        running.record(self.check, PASSED)
        self.assertIsNone(self.open().recall(self.check))
        write(self.top, {"selftests/a.c": "a"})
        self.assertIsNone(self.open().recall(self.check))

    def test_suite_depends_on_the_suites_that_it_uses(self):
        self.assertEqual({path.stem for path in ledger.suite_modules(PACKAGE / "suites/debug.py")},
                         {"debug", "kselftests", "matrix", "stress"})

    def test_every_declared_input_exists(self):
        for name, suite in all_suites().items():
            self.assertEqual([path for path in suite.INPUTS if not (REPOSITORY / path).exists()],
                             [], name)


class Catches(InDirectory):
    def caught(self, outcome, **named):
        def run():
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        mutant = Mutant("m", "a.c", "x", "y", "matrix", **named)
        return judge(mutant, failures([Check("c", run)])).outcome is Outcome.PASSED

    def test_only_the_named_test_and_message_count(self):
        failed = [Result("A.x", Outcome.FAILED, "wrong byte"), Result("B.y", Outcome.PASSED)]
        self.assertTrue(self.caught(failed, test="A.*", message="wrong byte"))
        self.assertFalse(self.caught(failed, test="B.*"))
        self.assertFalse(self.caught(failed, test="A.*", message="migrated"))

    def test_finding_counts_only_by_its_message(self):
        finding = GuestFailure("the NIC made 2 stray DMA accesses", is_finding=True)
        self.assertTrue(self.caught(finding, message="stray DMA"))
        self.assertFalse(self.caught(finding, test="A.*"))

    def test_time_out_or_crash_never_counts(self):
        for outcome in [GuestFailure("the guest hung"), GuestFailure("QEMU failed"),
                        parsers.gtest("[ RUN      ] A.x\nSegmentation fault\n"),
                        parsers.gtest("[ RUN      ] A.x\nno completion within 9 ms\n"
                                      "[  FAILED  ] A.x (9 ms)\n"),
                        parsers.ktap("1..1\n# x: Test terminated by timeout\nnot ok 1 A.x\n")]:
            self.assertFalse(self.caught(outcome, test="*"), outcome)
