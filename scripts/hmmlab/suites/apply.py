# SPDX-License-Identifier: GPL-2.0
"""The series applies to a clean tree, and `lab apply` refuses others and leaves them alone."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..builds.base import kernel_base
from ..builds.lab import Lab
from ..builds.patching import fitted
from ..series.intree import DRIVER, TESTS
from ..support.errors import LabError
from ..support.files import File, read_files, write_files
from ..support.git import Git
from ..support.process import capture, check
from ..testing import parsers
from ..testing.inputs import KSELFTESTS
from ..testing.results import Outcome, Result, count, last_lines, verdict
from ..testing.suite import Check, Context

DEFAULT = True
ORDER = 30
INPUTS = (*KSELFTESTS, "scripts")


def _excerpt(lab: Lab, tree: Path, use_git: bool) -> Git:
    """The files that the patches touch, which is all that applying them looks at."""
    with kernel_base(lab).held(lab) as base:
        write_files(tree, {**lab.series.read(base), "Makefile": File.read(base / "Makefile")})
    git = Git(tree, user_configuration=False)
    if use_git:
        git.run("init")
        _commit(git)
    return git


def _commit(git: Git) -> None:
    git.run("add", "--force", ".")
    git.run("commit", "--message=base")


def _apply(lab: Lab, tree: Path, *options: str) -> tuple[int, str]:
    return capture([sys.executable, lab.settings.repository / "scripts/lab", "apply", tree,
                    *options])


def _state(git: Git, use_git: bool) -> object:
    return (read_files(git.directory, "."),
            use_git and (git.text("rev-parse", "HEAD"), git.text("status")))


def _require_series(lab: Lab, tree: Path) -> None:
    if fitted(lab).needed.read(tree) != fitted(lab).changes:
        raise LabError("the tree differs from the one that the lab builds")


def _require_refusal(lab: Lab, git: Git, use_git: bool, cause: str) -> None:
    before = _state(git, use_git)
    status, output = _apply(lab, git.directory)
    if status == 0 or cause not in output:
        raise LabError(f"expected a refusal that says {cause!r}", output)
    if _state(git, use_git) != before:
        raise LabError("the refused tree has changed")


def _git_am(lab: Lab, git: Git, _use_git: bool) -> None:
    needed = fitted(lab).needed
    git.run("am", "--whitespace=error", *needed.git_options,
            *(lab.settings.patches / patch.name for patch in needed.patches))
    _require_series(lab, git.directory)


def _clean_then_patched(lab: Lab, git: Git, use_git: bool) -> None:
    status, output = _apply(lab, git.directory)
    if status:
        raise LabError("a clean tree was refused", output)
    _require_series(lab, git.directory)
    if use_git and int(git.text("rev-list", "--count", "HEAD^")) != len(fitted(lab).needed.patches):
        raise LabError("there is not one commit for each patch")
    _require_refusal(lab, git, use_git, "already patched")


def _misfit(lab: Lab, git: Git, use_git: bool) -> None:
    """Spoils the file that the series reaches last, so that earlier patches do fit."""
    first_user = {path: patch for patch in reversed(fitted(lab).needed.patches)
                  for path in patch.paths if (git.directory / path).exists()}
    path = max(first_user, key=lambda name: first_user[name].name)
    write_files(git.directory, {path: File(b"another kernel\n")})
    if use_git:
        _commit(git)
    _require_refusal(lab, git, use_git, f"{first_user[path].name} does not fit")


def _with_fixes(number: int, lab: Lab, git: Git, use_git: bool) -> None:
    """The tree has the first few fixes, in our words."""
    series = fitted(lab).needed
    fixes = [patch for patch in series.patches if patch.subject in series.manifest.fixes]
    write_files(git.directory, replace(series, patches=fixes[:number]).applied_to(git.directory))
    if use_git:
        _commit(git)
    status, output = _apply(lab, git.directory)
    if status or not all(f"Skipping {patch.name}" in output for patch in fixes[:number]):
        raise LabError("expected success, and a line for each fix that the tree has", output)
    _require_series(lab, git.directory)


def _scenario(lab: Lab, name: str, use_git: bool, act: Callable[[Lab, Git, bool], None]) -> Result:
    with lab.cache.scratch() as tree:
        try:
            act(lab, _excerpt(lab, tree, use_git), use_git)
        except LabError as error:
            return Result(name, Outcome.FAILED, str(error))
    return Result(name, Outcome.PASSED)


def _trees(lab: Lab) -> list[Result]:
    results = [_scenario(lab, "git am", True, _git_am)]
    for use_git, kind in [(True, "git tree"), (False, "plain tree")]:
        results += [_scenario(lab, f"clean {kind}, then again", use_git, _clean_then_patched),
                    _scenario(lab, f"misfit {kind}", use_git, _misfit),
                    *(_scenario(lab, f"{kind} with {fixes} of the fixes", use_git,
                                partial(_with_fixes, fixes)) for fixes in (1, 5, 14))]
    return results


_BUILD_IN_TREE = f"""
make -s -C tools/testing/selftests "$1" TARGETS=hmm_p2p CC="ccache gcc" FORCE_TARGETS=1
test -f {DRIVER}/Kconfig
cd {TESTS}
for program in $(make -s emit_tests | cut -d: -f2); do "./$program" || test $? = 4; done
"""


def _with_tests(lab: Lab) -> list[Result]:
    with lab.cache.scratch() as scratch, kernel_base(lab).held(lab) as base:
        tree = scratch / "linux"
        # Links are safe: the lab replaces files, and the build only adds them.
        check(["cp", "-al", base, tree], "could not link the kernel source")
        status, output = _apply(lab, tree, "--with-tests")
        if status == 0:
            sandbox = lab.builder({}, {"/src": tree}, directory="/src")
            status, output = capture(sandbox.script(_BUILD_IN_TREE, lab.jobs))
    tests = parsers.ktap(output)
    return [verdict("the kselftests build in the tree", status == 0, last_lines(output)),
            verdict("they skip without the test GPU",
                    0 < count(tests, Outcome.SKIPPED) == len(tests), last_lines(output))]


def checks(context: Context) -> Iterator[Check]:
    yield Check("trees", partial(_trees, context.lab))
    yield Check("with-tests", partial(_with_tests, context.lab), default=False)
