# SPDX-License-Identifier: GPL-2.0
"""clang-tidy on the C++ sources. A file is checked again when it or a header of ours changes."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from ..builds.base import kernel_base
from ..builds.lab import Lab
from ..builds.userspace import CONFIGURE, source_files
from ..support.files import File, digest, digest_files, write_files
from ..support.process import check, run_step, tail
from ..testing.inputs import USERSPACE
from ..testing.results import Result, verdict
from ..testing.suite import Check, Context

DEFAULT = True
ORDER = 95
INPUTS = USERSPACE

_SOURCES = "/repo/userspace/"
# Leaves the file `/passed/KEY` for each pair of arguments, KEY and SOURCE, that is clean.
_RUN_EACH = """
jobs=$1; shift
printf '%s\\0' "$@" | xargs -0 -n2 -P"$jobs" sh -c '
    echo "$1"
    if clang-tidy-22 --quiet -p /build "$1" >"/logs/$0" 2>&1
    then touch "/passed/$0"; fi'
"""


def included_files(name: str, files: Mapping[str, File]) -> dict[str, File]:
    """The file and all that it may include. Matching by base name errs on the side of more."""
    found, pending = {}, [name]
    while pending:
        current = pending.pop()
        found[current] = files[current]
        includes = {Path(include.decode()).name for include
                    in re.findall(rb'#\s*include\s*[<"](.+?)[>"]', files[current].content)}
        pending += [other for other in files
                    if other.rpartition("/")[2] in includes and other not in found]
    return found


def _keys(lab: Lab, files: Mapping[str, File], database: list[dict[str, str]]) -> dict[str, str]:
    settings = digest_files({name: file for name, file in files.items()
                             if name.endswith(".clang-tidy")})
    return {entry["file"]: digest(lab.checks_sysroot.name, settings, entry["command"], digest_files(
                included_files(entry["file"].removeprefix("/repo/"), files)))
            for entry in database
            if entry["file"].startswith(_SOURCES) and entry["file"].endswith(".cpp")}


def _run(lab: Lab) -> list[Result]:
    """Configures afresh, since the lab's unity build would hide the single files."""
    files = source_files(lab)
    passed = lab.cache.work("tidy-passed")
    with (lab.cache.lock("tidy"), lab.cache.scratch() as repo, lab.cache.scratch() as build,
          lab.cache.scratch() as logs, kernel_base(lab).held(lab) as source):
        write_files(repo, files)
        sandbox = lab.builder({"/repo": repo, "/src": source},
                              {"/build": build, "/passed": passed, "/logs": logs}, checks=True)
        check(sandbox.command(*CONFIGURE), "could not configure user space")
        keys = _keys(lab, files, json.loads((build / "compile_commands.json").read_text()))
        due = [word for name, key in keys.items() if not (passed / key).exists()
               for word in (key, name)]
        if due:
            run_step(f"running clang-tidy on {len(due) // 2} files",
                     sandbox.script(_RUN_EACH, str(lab.settings.jobs), *due), lab.cache.log("tidy"))
        return [verdict(name.removeprefix(_SOURCES), (passed / key).exists(), tail(logs / key, 80))
                for name, key in keys.items()]


def checks(context: Context) -> Iterator[Check]:
    yield Check("clang-tidy", partial(_run, context.lab))
