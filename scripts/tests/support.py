# SPDX-License-Identifier: GPL-2.0
import subprocess
import tempfile
import unittest
from pathlib import Path

from hmmlab.series.patches import Series
from hmmlab.support.files import File, read_files, write_files
from hmmlab.support.git import Git

MAKEFILE = "VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 8\nEXTRAVERSION =\n"
KERNEL = {"Makefile": MAKEFILE, "mm/a.c": "a\n", "mm/b.c": "b\n"}


def write(root, texts):
    write_files(root, {name: None if text is None else File(text.encode())
                       for name, text in texts.items()})


def texts(root):
    return {name: file.content.decode() for name, file in read_files(root, ".").items()}


def commit(tree, subject, changes):
    write(tree, changes)
    git = Git(tree, user_configuration=False)
    git.run("add", "--force", ".")
    git.run("commit", f"--message={subject}")
    return git


def is_running(pid):
    state = subprocess.run(["cat", f"/proc/{pid}/stat"], capture_output=True, text=True).stdout
    return bool(state) and state.rpartition(") ")[2][0] != "Z"


class InDirectory(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def kernel(self, name="linux", git=False):
        tree = self.top / name
        write(tree, KERNEL)
        if git:
            Git(tree, user_configuration=False).run("init")
            commit(tree, "base", {}).run("tag", "base")
        return tree

    def series(self):
        """Two patches: one changes mm/a.c and adds new/c.c, the other changes mm/b.c."""
        tree = self.kernel("author", git=True)
        commit(tree, "first", {"mm/a.c": "A\n", "new/c.c": "C\n"})
        commit(tree, "second", {"mm/b.c": "B\n"}).run("format-patch", "-o", "../patches", "base")
        return Series.load(self.top / "patches")

    def declare_fix(self, subject, sign=""):
        write(self.top, {"patches/series.toml": f"""
            version = 1
            marker = {{ file = "mm/b.c", pattern = "FEATURE" }}
            prerequisite = [{{ name = "old()", sign = {{ file = "mm/a.c", pattern = "a" }} }},
                            {{ name = "new()", sign = {{ file = "mm/z.c", pattern = "z" }} }}]
            [[fix]]
            subject = "{subject}"
            {sign}"""})
        return Series.load(self.top / "patches")
