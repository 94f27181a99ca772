# SPDX-License-Identifier: GPL-2.0
"""Kernel configuration fragments."""

import re
from pathlib import Path

from ..support.errors import LabError

Options = dict[str, str]

_SETTING = re.compile(r'CONFIG_\w+=(?:[ymn]|-?\d+|0[xX][0-9a-fA-F]+|".*")')


def parse(text: str) -> Options:
    options = {}
    for line in text.splitlines():
        if found := re.fullmatch(r"(CONFIG_\w+)=(.*)", line):
            options[found[1]] = found[2]
        elif found := re.fullmatch(r"# (CONFIG_\w+) is not set", line):
            options[found[1]] = "n"
    return options


def read_fragment(path: Path) -> Options:
    """A user's fragment, in which a line that Kconfig would ignore is an error."""
    lines = [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#") and not _SETTING.fullmatch(line):
            raise LabError(f"{path}:{number}: expected CONFIG_NAME=VALUE or a comment, "
                           f"not {line[:60]!r}")
    if not (options := parse("\n".join(lines))):
        raise LabError(f"{path} sets no option")
    return options


def render(options: Options) -> str:
    return "".join(f"{name}={value}\n" for name, value in sorted(options.items()))


def guest_options(repository: Path, *extras: str) -> Options:
    """The guest's options, with further fragments from kernel/config on top."""
    fragments = ["Kconfig.fragment",
                 *(f"kernel/config/{name}.config" for name in ("guest", *extras))]
    return parse("\n".join((repository / name).read_text() for name in fragments))


def lost(requested: Options, actual: Options) -> list[str]:
    """Kconfig silently drops an option whose dependencies are unmet."""
    return [name for name, value in requested.items() if actual.get(name, "n") != value]


def defined_in(tree: Path) -> set[str]:
    return {f"CONFIG_{name}" for path in tree.rglob("Kconfig*") if path.is_file()
            for name in re.findall(r"^\s*(?:menu)?config\s+(\w+)",
                                   path.read_text(errors="replace"), re.MULTILINE)}
