# SPDX-License-Identifier: GPL-2.0
"""lab format"""

import argparse
from pathlib import Path

from ..builds.lab import Lab
from ..suites.lint import cpp_files
from ..support.errors import LabError
from ..support.process import check

HELP = "format the C++ sources with the clang-format that `lab test lint` uses"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="*",
                        help="files or directories (default: all of userspace/)")


def run(lab: Lab, options: argparse.Namespace) -> int:
    repository = lab.settings.repository
    names = []
    for path in options.paths or [repository]:
        inside = [name for name in cpp_files(lab)
                  if (repository / name).is_relative_to(path.resolve())]
        if not inside:
            raise LabError(f"{path} holds none of the C++ sources in userspace/")
        names += inside
    sandbox = lab.builder({}, {"/repo": repository}, directory="/repo", checks=True)
    check(sandbox.command("clang-format", "-i", *names), "clang-format failed")
    return 0
