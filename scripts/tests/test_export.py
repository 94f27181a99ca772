# SPDX-License-Identifier: GPL-2.0
from hmmlab.series.export import export
from hmmlab.series.patches import COVER_LETTER, Series
from hmmlab.series.worktree import WorkTree
from hmmlab.support.errors import LabError

from .support import InDirectory, commit, texts, write


class EditAndExport(InDirectory):
    def setUp(self):
        super().setUp()
        self.series()
        self.patches, self.path = self.top / "patches", self.top / "edit"
        self.author = WorkTree(self.top / "author")
        series = export(self.author, self.patches)
        base = self.kernel()
        write(base, {".gitignore": "*.o\n/*\n!/debian/\n"})
        WorkTree.create(self.path, base, "7.3.8", series)
        self.tree = WorkTree(self.path)

    def test_round_trip_changes_nothing(self):
        before = texts(self.patches)
        self.tree.git.run("config", "format.signOff", "true")
        export(self.tree, self.patches)
        self.assertEqual(texts(self.patches), before)

    def test_other_patches_keep_their_bytes(self):
        before = texts(self.patches)
        commit(self.path, "third", {"mm/a.c": "AA\n"})
        export(self.tree, self.patches)
        after = texts(self.patches)
        self.assertIn("+AA", after.pop("0003-third.patch"))
        self.assertNotEqual(after.pop(COVER_LETTER), before.pop(COVER_LETTER))
        self.assertEqual(after, before)

    def test_dropped_commit_drops_its_patch(self):
        self.tree.git.run("reset", "--hard", "HEAD^")
        export(self.tree, self.patches)
        self.assertEqual(set(texts(self.patches)), {"0001-first.patch", COVER_LETTER})

    def test_cover_letter_keeps_its_text(self):
        text = "Subject: [PATCH v2 0/2] Title\n\nOptions (2):\n  one\n  two\n\nMore text.\n"
        write(self.patches, {COVER_LETTER: text})
        export(self.tree, self.patches)
        commit(self.path, "third", {"mm/a.c": "AA\n"})
        export(self.tree, self.patches)
        letter = texts(self.patches)[COVER_LETTER]
        self.assertTrue(letter.startswith(text.replace("0/2", "0/3")), letter)
        self.assertEqual((letter.count("  first\n"), letter.count("files changed")), (1, 1))

    def test_fix_that_the_base_has_survives_an_export(self):
        series = self.declare_fix("first", 'sign = { file = "mm/a.c", pattern = "mended" }')
        base, path = self.kernel("newer"), self.top / "edit-newer"
        write(base, {"mm/a.c": "mended\n"})
        WorkTree.create(path, base, "7.3.9", series)
        self.assertEqual(texts(path)["mm/a.c"], "mended\n")
        commit(path, "third", {"mm/b.c": "BB\n"})
        self.assertEqual(export(WorkTree(path), self.patches).patches[:2], series.patches)
        git = WorkTree(path).git
        git.run("-c", "user.name=a", "-c", "user.email=a@localhost", "commit", "--allow-empty",
                "--message=second")
        with self.assertRaisesRegex(LabError, "'second' is empty"):
            export(WorkTree(path), self.patches)

    def test_uncommitted_work_stops_the_export(self):
        write(self.path, {"mm/a.c": "unsaved\n"})
        with self.assertRaisesRegex(LabError, "uncommitted"):
            export(self.tree, self.patches)

    def test_new_files_are_not_ignored(self):
        write(self.path, {"lib/new.c": "new\n"})
        self.assertEqual(self.tree.git.text("status", "--porcelain"), "?? lib/")

    def change_patches_elsewhere(self):
        commit(self.author.git.directory, "theirs", {"mm/b.c": "BB\n"})
        export(self.author, self.patches)

    def test_stale_tree_may_not_overwrite_newer_patches(self):
        self.change_patches_elsewhere()
        with self.assertRaisesRegex(LabError, "has changed"):
            export(self.tree, self.patches)
        self.assertIn("0003-theirs.patch", texts(self.patches))

    def test_edit_follows_newer_patches(self):
        self.change_patches_elsewhere()
        self.tree.update(Series.load(self.patches))
        self.assertEqual(texts(self.path)["mm/b.c"], "BB\n")

    def test_edit_keeps_unexported_commits(self):
        commit(self.path, "mine", {"mm/a.c": "mine\n"})
        self.change_patches_elsewhere()
        with self.assertRaisesRegex(LabError, "not exported"):
            self.tree.update(Series.load(self.patches))
        self.assertEqual(texts(self.path)["mm/a.c"], "mine\n")
