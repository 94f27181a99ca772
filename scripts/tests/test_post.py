# SPDX-License-Identifier: GPL-2.0
import re
from email import message_from_bytes, policy

from hmmlab.host.settings import REPOSITORY, SELFTESTS, TESTGPU
from hmmlab.series import outbox
from hmmlab.series.cover import Cover
from hmmlab.series.division import Division
from hmmlab.series.export import export
from hmmlab.series.origin import Origin
from hmmlab.series.patches import Series
from hmmlab.series.portability import plain_driver, plain_tests
from hmmlab.series.posting import prepare
from hmmlab.series.worktree import WorkTree
from hmmlab.support.errors import LabError
from hmmlab.support.files import File, read_files
from hmmlab.support.git import Git

from .support import MAKEFILE, InDirectory, commit, texts, write

GET_MAINTAINER = r"""
print "\"Zo\xc3\xab A. Owner\" <owner\@example.org> (maintainer:MM (CORE))\n";
print "Rev Iewer <reviewer\@example.org> (reviewer:MM maintainer tools)\n";
print "mm\@example.org (maintainer:MM,open list:MM)\n";
print "all\@example.org (open list)\n";
"""
RELEASED = 'version = 1\nmarker = { file = "mm/b.c", pattern = "FEATURE" }\nprerequisite = []\n'
DIVISION = """
[[fix]]
subject = "known"
[[fix]]
subject = "leak"
[[fix]]
subject = "race"

[[unposted]]
name = "known"
patches = ["known"]
reason = "Upstream has it."
upstream = "their words"

[[posting]]
name = "fixes"
prefix = "PATCH v2 mm-rc"
private = true
cover = "fixes.txt"
patches = ["race", "leak"]

[[posting]]
name = "lone"
patches = ["lone"]

[[posting]]
name = "feature"
needs = ["known", "fixes"]
patches = ["feature"]

[[posting]]
name = "user"
needs = ["feature"]
patches = ["user"]
"""


class Postings(InDirectory):
    def setUp(self):
        super().setUp()
        self.tree, author = self.kernel(), self.kernel("author")
        for tree in (self.tree, author):
            write(tree, {"mm/a.c": "1\n2\n3\n4\n5\n", "MAINTAINERS": "L:\tmm@example.org\n",
                         "scripts/get_maintainer.pl": GET_MAINTAINER})
        Git(author).run("init")
        commit(author, "base", {}).run("tag", "base")
        commit(author, "known", {"mm/b.c": "B\n"})
        commit(author, "leak\n\nCc: <stable@vger.kernel.org> # 6.12",
               {"mm/a.c": "one\n2\n3\n4\n5\n"})
        commit(author, "lone", {"mm/c.c": "c\n"})
        commit(author, "race", {"mm/a.c": "ONE\n2\n3\n4\n5\n"})
        commit(author, "feature", {"mm/a.c": "ONE!\n2\n3\n4\n5\n"})
        commit(author, "user", {"mm/a.c": "ONE!\n2\n3\nfour\n5\n"})
        self.author, self.patches = WorkTree(author), self.top / "patches"
        write(self.patches, {"fixes.txt": "Subject: [PATCH 0/9] mm: two fixes\n\nSay why.\n\n"
                                          "Stale (9):\n  old\n"})
        self.divide()
        export(self.author, self.patches)

    def divide(self, old="", new=""):
        self.assertIn(old, DIVISION)
        write(self.patches, {"series.toml": RELEASED + DIVISION.replace(old, new)})

    def post(self, name="out", author=None):
        outbox.write(prepare(self.top, self.tree, Origin.of(self.tree), author), self.top / name)
        return texts(self.top / name)

    def assert_refused(self, cause):
        with self.assertRaisesRegex(LabError, cause):
            self.post()
        self.assertFalse((self.top / "out").exists())

    def header(self, text, name):
        return message_from_bytes(text.encode(), policy=policy.default)[name]

    def test_each_posting_is_numbered_and_says_what_it_needs(self):
        out = self.post()
        self.assertEqual(
            {name: self.header(text, "Subject") for name, text in out.items() if "/" in name},
            {"fixes/0000-cover-letter.patch": "[PATCH v2 mm-rc 0/2] mm: two fixes",
             "fixes/0001-leak.patch": "[PATCH v2 mm-rc 1/2] leak",
             "fixes/0002-race.patch": "[PATCH v2 mm-rc 2/2] race",
             "lone/0001-lone.patch": "[PATCH] lone",
             "feature/0001-feature.patch": "[PATCH] feature",
             "user/0001-user.patch": "[PATCH] user"})
        self.assertRegex(out["fixes/0000-cover-letter.patch"],
                         r"\n\nSay why.\n\nBased on Linux 7.3.8.\n\n.* \(2\):\n  leak\n  race\n")
        ids = [Git(self.top).run("patch-id", "--stable", data=out[name].encode()).decode()[:40]
               for name in ("fixes/0001-leak.patch", "fixes/0002-race.patch",
                            "feature/0001-feature.patch")]
        note = out["user/0001-user.patch"].partition("\n---\n")[2]
        self.assertEqual(re.findall("prerequisite-patch-id: (.*)", note), ids)
        self.assertIn('"their words"', note)
        self.assertNotRegex("".join(out.values()), r"(?m)^(base-commit|Signed-off-by):")

    def test_private_posting_names_no_list_and_holds_back_what_needs_it(self):
        out = self.post()
        fix, lone = out["fixes/0001-leak.patch"], out["lone/0001-lone.patch"]
        self.assertEqual((self.header(fix, "To"), self.header(fix, "Cc")),
                         ('"Zoë A. Owner" <owner@example.org>', "security@kernel.org"))
        self.assertIn("\nCc: <stable@kernel.org> # 6.12\n", fix)
        self.assertEqual(self.header(lone, "Cc"),
                         "Rev Iewer <reviewer@example.org>, all@example.org")
        self.assertEqual([name for name, text in out.items() if "NOT TO BE SENT YET" in text],
                         ["feature/0001-feature.patch", "user/0001-user.patch"])
        self.assertEqual(out["index.txt"].count("WAITS"), 2)

    def test_nothing_waits_once_the_fixes_are_public(self):
        self.divide("private = true", "private = false")
        out = self.post()
        self.assertNotRegex("".join(out.values()), "NOT TO BE SENT|WAITS|security@")
        self.assertIn("stable@vger.kernel.org", out["fixes/0001-leak.patch"])

    def test_private_posting_may_not_copy_a_list(self):
        self.divide("private = true", 'private = true\ncc = ["MM@example.org"]')
        self.assert_refused("its cc names the list mm@example.org")
        self.divide()
        path = self.patches / "0004-race.patch"
        path.write_text(path.read_text().replace("\n---\n", "\nCc: a@vger.example.org\n---\n"))
        self.assert_refused("0004-race.patch names the list a@vger.example.org")

    def test_diff_loses_the_context_of_postings_that_it_does_not_need(self):
        self.divide('needs = ["feature"]')
        self.assertIn("\n 1\n 2\n 3\n-4\n+four\n", self.post()["user/0001-user.patch"])

    def test_missing_need_is_named(self):
        self.divide('needs = ["known", "fixes"]')
        self.assert_refused("0005-feature.patch does not apply.*\n0002-leak.patch changes mm/a.c")

    def test_fixes_that_the_base_has_are_left_out(self):
        write(self.tree, {"mm/a.c": "ONE\n2\n3\n4\n5\n", "mm/b.c": "B\n"})
        out = self.post()
        self.assertEqual({name.partition("/")[0] for name in out},
                         {"lone", "feature", "user", "index.txt"})
        self.assertIn("\n---\nBased on Linux 7.3.8.\n\n mm/a.c", out["feature/0001-feature.patch"])
        self.assertIn("- race\n    Already in the base", out["index.txt"])

    def test_author_is_on_every_mail(self):
        out = self.post(author="Åsa O'Neil <asa@example.org>")
        self.assertEqual({self.header(text, "From") for name, text in out.items() if "/" in name},
                         {"Åsa O'Neil <asa@example.org>"})
        for author in ("nobody", "A <a@example.org>\nBcc: b@example.org"):
            with self.assertRaisesRegex(LabError, "not of the form"):
                self.post("other", author)

    def test_files_in_the_way_are_kept(self):
        write(self.top, {"out/mine": "mine", "file": "mine"})
        for name, cause in [("out", "is not empty"), ("file", "is not a directory")]:
            with self.assertRaisesRegex(LabError, cause):
                self.post(name)
        self.assertEqual(texts(self.top / "out"), {"mine": "mine"})

    def test_changed_subject_is_an_error(self):
        git = Git(self.author.git.directory, user_configuration=False)
        git.run("commit", "--amend", "--message=new")
        export(self.author, self.patches)
        self.assert_refused("0006-new.patch is in no posting.*\nuser lists a subject that no patch")

    def test_export_leaves_the_covers_of_postings_alone(self):
        self.assertEqual([path.name for path in self.patches.glob("*.txt")], ["fixes.txt"])

    def test_manifest_without_postings_loads_but_cannot_be_posted(self):
        write(self.patches, {"series.toml": RELEASED + '[[fix]]\nsubject = "leak"\n'})
        self.assertEqual(list(Series.load(self.patches).manifest.fixes), ["leak"])
        self.assert_refused(r"has no \[\[posting]]")

    def test_bad_manifests(self):
        for old, new, cause in [
                ('patches = ["lone"]', 'patches = ["user"]', "listed 2 times: user"),
                ('patches = ["lone"]', 'patches = "lone"', "patches has the wrong type in lone"),
                ('patches = ["lone"]', "patches = [1]", "patches has the wrong type in lone"),
                ('patches = ["lone"]', "patches = []", "lone has no patches"),
                ("private = true", 'private = "no"', "private has the wrong type"),
                ("private = true", "privat = true", "unknown key 'privat'"),
                ('name = "lone"', 'name = "../lone"', "needs a name of lower-case"),
                ('name = "lone"', 'name = "user"', "'user' is used 2 times"),
                ('needs = ["feature"]', 'needs = ["user"]', "user needs 'user', which is neither"),
                ('upstream = "their words"', "", "feature needs 'known', which is neither"),
                ('reason = "Upstream has it."', "", "known has no reason"),
                ("PATCH v2 mm-rc", "mm-rc", "prefix of fixes"),
                ('cover = "fixes.txt"', "", "fixes must have a cover"),
                ("fixes.txt", "fixes.patch", "does not end in .patch"),
                ("fixes.txt", "other.txt", "cannot read the cover letter")]:
            self.divide(old, new)
            self.assert_refused(cause)

    def test_bad_covers(self):
        for text, cause in [("Say why.\n", "must have a `Subject:` line"),
                            ("Subject: A\n\n*** BLURB HERE ***\n", "still git's template")]:
            write(self.patches, {"fixes.txt": text})
            self.assert_refused(cause)

    def test_tree_that_names_no_maintainer(self):
        write(self.tree, {"scripts/get_maintainer.pl": 'die "broken\\n"'})
        self.assert_refused("get_maintainer.pl in .* names nobody\nbroken")

    def test_only_a_published_commit_is_given_as_the_base(self):
        Git(self.tree).run("init")
        git = commit(self.tree, "import",
                     {"Makefile": MAKEFILE.replace("= 8", "= 0").rstrip() + " -rc2\n"})
        git.run("update-ref", "refs/remotes/origin/master", "HEAD")
        self.assertEqual((Origin.of(self.tree).release, Origin.of(self.tree).commit),
                         ("Linux 7.3-rc2", ""))
        commit(self.tree, "theirs", {"mm/d.c": "d\n"})
        git.run("update-ref", "refs/remotes/origin/master", "HEAD")
        self.assertIn(f"\nbase-commit: {git.text('rev-parse', 'HEAD')}\nprerequisite-patch-id: ",
                      self.post()["user/0001-user.patch"])
        write(self.tree, {"mm/b.c": "edited\n"})
        self.assertEqual(Origin.of(self.tree).commit, "")
        commit(self.tree, "mine", {})
        self.assertEqual(Origin.of(self.tree).commit, "")


class OurPostings(InDirectory):
    def test_they_match_the_patches_and_have_their_covers(self):
        patches = REPOSITORY / "patches"
        division = Division.load(patches)
        division.require_match(Series.load(patches))
        titles = [Cover.load(patches / posting.cover).title
                  for posting in division.postings if posting.cover]
        self.assertEqual(len(set(titles)), len(titles))

    def test_nothing_for_a_build_outside_the_tree_is_posted(self):
        driver = read_files(REPOSITORY / TESTGPU, ".")
        left_out = {name.partition("/")[0] for name in set(driver) - set(plain_driver(driver))}
        self.assertEqual(left_out, {"compat.h", "drm"})
        self.assertIn(b"\ninclude ../lib.mk\n",
                      plain_tests(read_files(REPOSITORY / SELFTESTS, "."))["Makefile"].content)
        with self.assertRaisesRegex(LabError, "new.c would still have testgpu_has_alias"):
            plain_driver({**driver, "new.c": File(b"testgpu_has_alias(pagemap);")})
