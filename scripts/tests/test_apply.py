# SPDX-License-Identifier: GPL-2.0
from unittest import mock

from hmmlab.series import applying
from hmmlab.series.fit import fit
from hmmlab.series.patches import Patch
from hmmlab.support.errors import LabError
from hmmlab.support.git import Git

from .support import KERNEL, MAKEFILE, InDirectory, commit, texts, write

PATCHED = {**KERNEL, "mm/a.c": "A\n", "mm/b.c": "B\n", "new/c.c": "C\n"}


class Apply(InDirectory):
    def setUp(self):
        super().setUp()
        self.patches = self.series()

    def apply(self, tree):
        applying.apply_series(fit(self.patches, tree).needed, tree)

    def assert_refused(self, tree, cause):
        before = texts(tree)
        with self.assertRaisesRegex(LabError, cause):
            self.apply(tree)
        self.assertEqual(texts(tree), before)

    def test_git_tree_gets_a_commit_for_each_patch(self):
        tree = self.kernel(git=True)
        self.apply(tree)
        self.assertEqual(texts(tree), PATCHED)
        self.assertEqual(Git(tree).text("log", "--format=%s"), "second\nfirst\nbase")

    def test_plain_tree_inside_another_repository(self):
        Git(self.top).run("init")
        tree = self.kernel("odd name; $(x)")
        self.apply(tree)
        self.assertEqual(texts(tree), PATCHED)

    def test_partly_patched_tree_is_named(self):
        tree = self.kernel()
        applying.apply_series(self.patches.first(1), tree)
        self.assert_refused(tree, "the first 1 of the 2 patches")

    def test_misfit_names_the_patch_and_the_version(self):
        tree = self.kernel()
        write(tree, {"mm/b.c": "other\n", "Makefile": MAKEFILE.replace("= 3", "= 30")})
        self.assert_refused(tree, r"0002-second.patch does not fit .* Linux 7\.30\.8")

    def test_older_kernel_is_told_what_it_lacks(self):
        self.patches = self.declare_fix("first")
        tree = self.kernel()
        write(tree, {"mm/b.c": "other\n", "Makefile": MAKEFILE.replace("= 7", "= 6")})
        self.assert_refused(tree, r"is for 7\.3\.y\n  it lacks new\(\)\n(?!  it lacks)")

    def test_fix_that_the_tree_has_is_skipped(self):
        self.patches = self.declare_fix("first")
        tree = self.kernel(git=True)
        applying.apply_series(self.patches.first(1), tree)
        self.assertRegex(fit(self.patches, tree).notes[0], "0001-first.patch: the tree already has")
        self.apply(tree)
        self.assertEqual(Git(tree).text("log", "--format=%s"), "second\nfirst\nbase")

    def test_unknown_change_in_the_place_of_a_fix_is_refused(self):
        self.patches = self.declare_fix("first", 'sign = { file = "mm/a.c", pattern = "mended" }')
        tree = self.kernel()
        write(tree, {"mm/a.c": "/* not mended */\n"})
        self.assert_refused(tree, "0001-first.patch does not fit")

    def test_edited_copy_of_the_series_is_named(self):
        self.patches = self.declare_fix("first")
        tree = self.kernel()
        write(tree, {"mm/b.c": "FEATURE\n"})
        self.assert_refused(tree, "another version of the series")

    def test_directory_that_is_no_kernel(self):
        self.assert_refused(self.top / "patches", "not a Linux source tree")

    def test_staged_work_is_kept(self):
        tree = self.kernel(git=True)
        write(tree, {"mine.c": "mine\n"})
        Git(tree).run("add", "mine.c")
        self.assert_refused(tree, "uncommitted changes")

    def test_unfinished_am_is_not_aborted(self):
        tree = self.kernel(git=True)
        (tree / ".git/rebase-apply").mkdir()
        self.assert_refused(tree, "in the middle of")
        self.assertTrue((tree / ".git/rebase-apply").exists())

    def test_hook_that_refuses_the_second_commit_undoes_the_first(self):
        tree = self.kernel(git=True)
        git = commit(tree, "mine", {"mine.c": "mine\n"})
        hook = tree / ".git/hooks/applypatch-msg"
        write(hook.parent, {hook.name: '#!/bin/sh\n! grep -q second "$1"\n'})
        hook.chmod(0o755)
        self.assert_refused(tree, "git am failed")
        self.assertEqual(git.text("log", "-1", "--format=%s"), "mine")

    def test_failed_write_is_rolled_back(self):
        tree = self.kernel()
        real = applying.write_files

        def write_then_fail(root, files):
            real(root, files)
            if files["new/c.c"]:
                raise OSError("disk full")

        with (mock.patch.object(applying, "write_files", write_then_fail),
              self.assertRaises(OSError)):
            self.apply(tree)
        self.assertEqual(texts(tree), KERNEL)
        self.assertFalse((tree / "new").exists())

    def test_patch_may_not_leave_the_tree(self):
        with self.assertRaisesRegex(LabError, "outside the tree"):
            Patch("x", b"diff --git a/../x b/../x\n").paths
