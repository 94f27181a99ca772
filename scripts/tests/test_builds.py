# SPDX-License-Identifier: GPL-2.0
import os
from contextlib import redirect_stderr, suppress
from io import StringIO

from hmmlab.builds import kconfig
from hmmlab.builds.base import kernel_base
from hmmlab.builds.compile_check import affected_sources, new_diagnostics
from hmmlab.builds.kbuild import interruptible
from hmmlab.builds.lab import Lab
from hmmlab.builds.mutation import Mutant, load
from hmmlab.builds.tree import changed_tree
from hmmlab.host.settings import Settings
from hmmlab.suites.tidy import included_files
from hmmlab.support.errors import LabError
from hmmlab.support.files import File, mirror_files

from .support import KERNEL, InDirectory, texts, write


class ChangedTrees(InDirectory):
    def setUp(self):
        super().setUp()
        self.enterContext(redirect_stderr(StringIO()))
        self.source = self.kernel()

    def lab(self):
        return Lab(Settings(self.top, self.top / "cache", 1, kernel_source=self.source))

    def tree(self, **changes):
        files = {f"mm/{name}.c": File(text.encode()) for name, text in changes.items()}
        with changed_tree(self.lab(), "patched", files) as tree:
            return tree

    def test_changes_reach_neither_the_base_nor_the_users_tree(self):
        self.assertEqual(texts(self.tree(a="A"))["mm/a.c"], "A")
        self.assertEqual(texts(kernel_base(self.lab()).path), KERNEL)
        self.assertEqual(texts(self.source), KERNEL)

    def test_only_a_changed_file_gets_a_new_time(self):
        tree = self.tree(a="A", b="B")
        for name in ("a", "b"):
            os.utime(tree / f"mm/{name}.c", (1, 1))
        self.tree(a="A", b="BB")
        self.assertEqual([(tree / f"mm/{name}.c").stat().st_mtime == 1 for name in "ab"],
                         [True, False])

    def test_dropped_changes_are_undone(self):
        self.tree(a="A", c="new")
        self.assertEqual(texts(self.tree()), KERNEL)

    def test_edit_of_the_users_tree_is_followed(self):
        self.tree(a="A")
        write(self.source, {"mm/b.c": None, "mm/d.c": "d"})
        self.assertEqual(texts(self.tree(a="A")),
                         {"Makefile": KERNEL["Makefile"], "mm/a.c": "A", "mm/d.c": "d"})

    def test_built_tree_is_refused(self):
        write(self.source, {".config": ""})
        with self.assertRaisesRegex(LabError, "mrproper"):
            self.tree()


class BuildDirectories(InDirectory):
    def build_ending_in(self, error):
        write(self.top, {"old.o": "old"})
        os.utime(self.top / "old.o", (1, 1))
        with suppress(type(error)), interruptible(self.top):
            write(self.top, {"new.o": "new"})
            raise error
        with interruptible(self.top):
            pass
        return set(texts(self.top))

    def test_objects_of_an_interrupted_build_are_not_trusted(self):
        self.assertEqual(self.build_ending_in(KeyboardInterrupt()), {"old.o"})

    def test_objects_of_a_failed_build_are_kept(self):
        self.assertEqual(self.build_ending_in(LabError("")), {"old.o", "new.o"})

    def test_mirror_removes_what_the_checkout_lacks(self):
        write(self.top, {"gone": "x"})
        mirror_files(self.top, {"dir/kept": File(b"y")})
        self.assertEqual(texts(self.top), {"dir/kept": "y"})


class Checks(InDirectory):
    def test_dropped_and_demoted_options_are_found(self):
        requested = kconfig.parse("CONFIG_A=y\nCONFIG_B=y\nCONFIG_C=y\n# CONFIG_D is not set\n")
        self.assertEqual(kconfig.lost(requested, kconfig.parse("CONFIG_A=y\nCONFIG_B=m\n")),
                         ["CONFIG_B", "CONFIG_C"])

    def test_fragment_as_people_save_it(self):
        path = self.top / "my.config"
        path.write_bytes(b'\xef\xbb\xbfCONFIG_A=y \r\n\r\n# why\r\n  # CONFIG_B is not set\r\n'
                         b'CONFIG_C="a b"')
        self.assertEqual(kconfig.read_fragment(path),
                         {"CONFIG_A": "y", "CONFIG_B": "n", "CONFIG_C": '"a b"'})

    def test_fragment_that_kconfig_would_ignore_is_refused(self):
        for text, cause in [("#\nKSM=y", "my.config:2: expected"), ("CONFIG_A = y", ":1:"),
                            ("CONFIG_A=yes", ":1:"), ("# nothing", "sets no option")]:
            write(self.top, {"my.config": text})
            with self.assertRaisesRegex(LabError, cause):
                kconfig.read_fragment(self.top / "my.config")

    def test_moved_warning_is_old_and_a_second_copy_is_new(self):
        self.assertEqual(new_diagnostics(["a.c:20:1: warning: x", "a.c:30:1: warning: x"],
                                         ["a.c:10:1: warning: x"]), ["a.c:30:1: warning: x"])

    def test_header_is_compiled_through_a_file_that_includes_it(self):
        tree = {"a.c": File(b"#include <linux/hmm.h>"), "b.c": File(b"#include <linux/xhmm.h>"),
                "c.c": File(b"")}
        self.assertEqual(affected_sources(["include/linux/hmm.h", "c.c"], tree), ["a.c", "c.c"])

    def test_tidy_follows_includes_through_headers(self):
        files = {"a.cpp": File(b"#include <lib/b.hpp>"), "x/b.hpp": File(b'#include "c.hpp"'),
                 "x/c.hpp": File(b'#include "b.hpp"'), "x/d.hpp": File(b"")}
        self.assertEqual(set(included_files("a.cpp", files)), {"a.cpp", "x/b.hpp", "x/c.hpp"})

    def test_mutant_must_match_exactly_once(self):
        mutant = Mutant("m", "a.c", "x", "y", "matrix", test="*")
        self.assertEqual(mutant.mutate(File(b"axb")), File(b"ayb"))
        for original in (File(b"ab"), File(b"xx"), None):
            with self.assertRaisesRegex(LabError, "must occur once"):
                mutant.mutate(original)

    def test_malformed_mutants_are_named(self):
        for text, cause in [("version = 1", "version must be 2"), ("[", "malformed"),
                            ("version = 2\n[[mutant]]\nname = 'x'", "caught_by"),
                            ("version = 2\nmutant = [{name = 'x', file = '', old = '', new = '', "
                             "caught_by = ''}]", "neither a test nor a message")]:
            write(self.top, {"mutants.toml": text})
            with self.assertRaisesRegex(LabError, cause):
                load(self.top / "mutants.toml")
