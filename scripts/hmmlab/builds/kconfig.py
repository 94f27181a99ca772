# SPDX-License-Identifier: GPL-2.0
"""Kernel configuration fragments."""

import re
from pathlib import Path

Options = dict[str, str]


def parse(text: str) -> Options:
    options = {}
    for line in text.splitlines():
        if found := re.fullmatch(r"(CONFIG_\w+)=(.*)", line):
            options[found[1]] = found[2]
        elif found := re.fullmatch(r"# (CONFIG_\w+) is not set", line):
            options[found[1]] = "n"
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
