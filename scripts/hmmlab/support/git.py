# SPDX-License-Identifier: GPL-2.0
"""The host's git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .errors import LabError
from .process import spawn

LAB_IDENTITY = {"GIT_AUTHOR_NAME": "hmm-p2p lab", "GIT_AUTHOR_EMAIL": "lab@localhost",
                "GIT_COMMITTER_NAME": "hmm-p2p lab", "GIT_COMMITTER_EMAIL": "lab@localhost"}
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_NO_CONFIGURATION = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **LAB_IDENTITY}


def is_work_tree(directory: Path) -> bool:
    return (directory / ".git").exists()


class Git:
    """Works on one directory, and never finds a repository that merely contains it."""

    def __init__(self, directory: Path, *, user_configuration: bool = True,
                 environment: Mapping[str, str] | None = None) -> None:
        self.directory = directory.resolve()
        self._environment = {
            **{name: value for name, value in os.environ.items() if name not in _REDIRECTIONS},
            **({} if user_configuration else _NO_CONFIGURATION),
            "GIT_CEILING_DIRECTORIES": str(self.directory.parent), "LC_ALL": "C",
            **(environment or {})}

    def run(self, *arguments: str | Path, data: bytes = b"") -> bytes:
        command = ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments]
        with spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                   cwd=self.directory, env=self._environment) as child:
            output, errors = child.communicate(data)
        if child.returncode:
            raise LabError(f"git {arguments[0]} failed in {self.directory}",
                           (errors or output).decode(errors="replace"))
        return output

    def text(self, *arguments: str | Path) -> str:
        return os.fsdecode(self.run(*arguments)).rstrip("\n")

    def succeeds(self, *arguments: str | Path, data: bytes = b"") -> bool:
        try:
            self.run(*arguments, data=data)
        except LabError:
            return False
        return True
