# SPDX-License-Identifier: GPL-2.0
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr
from io import StringIO

from hmmlab.host.cache import Cache
from hmmlab.host.settings import PACKAGE

from .support import InDirectory, texts, write


def fill(out):
    write(out, {"file": "whole"})


class Products(InDirectory):
    def in_other_process(self, code):
        prelude = f"import os, pathlib, hmmlab.host.cache as m\n" \
                  f"cache = m.Cache(pathlib.{self.top!r})\n"
        subprocess.run([sys.executable, "-c", prelude + code], cwd=PACKAGE.parent)

    def test_rivals_build_once(self):
        builds = []

        def slow(out):
            builds.append(out)
            time.sleep(0.2)
            fill(out)

        with ThreadPoolExecutor() as pool, redirect_stderr(StringIO()):
            paths = list(pool.map(lambda _: Cache(self.top).product("p", "key", slow), range(4)))
        self.assertEqual((len(builds), len(set(paths))), (1, 1))

    def test_killed_build_leaves_no_product(self):
        self.in_other_process(
            "cache.product('p', 'key', lambda out: ((out / 'half').touch(), os._exit(0)))")
        self.assertEqual(texts(Cache(self.top).product("p", "key", fill)), {"file": "whole"})

    def test_pruning_spares_what_is_in_use(self):
        used = Cache(self.top).product("p", "used", fill)
        self.in_other_process("cache.product('p', 'unused', lambda out: None)")
        self.assertTrue(used.with_name("unused").exists())
        Cache(self.top).product("p", "new", fill, keep=1)
        self.assertEqual(sorted(os.listdir(used.parent)), ["new", "used"])

    def test_scratch_of_a_killed_process_is_removed_and_a_live_one_is_not(self):
        with Cache(self.top).scratch() as live:
            self.in_other_process("with cache.scratch(): os._exit(0)")
            self.assertEqual(len(list(live.parent.glob("tmp*"))), 2)
            with Cache(self.top).scratch() as new:
                self.assertEqual(set(live.parent.glob("tmp*")), {live, new})
