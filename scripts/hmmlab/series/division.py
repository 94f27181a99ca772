# SPDX-License-Identifier: GPL-2.0
"""How patches/series.toml divides the series into postings.

Only `lab post` reads this, so a division that is out of date stops no build.

A [[posting]] has these keys:

    name, patches   The folder, and the subjects. The patches keep the order of the series.
    needs           Earlier postings, or unposted patches that upstream has. What they need in turn
                    is included.
    prefix          The words in the subject's brackets, such as "PATCH v2 rdma-next".
    cover           For several patches, a file in patches/ with a Subject line, an empty line and
                    the text. Its name may not end in .patch, so that `git am *.patch` works.
    tests           If true, the patches of `lab apply --with-tests` follow.
    private         If true, it goes to the maintainers and the security team only.
    cc, note        Further recipients, and a remark for the sender in the index.

An [[unposted]] has a `name`, its `patches` and a `reason`. If someone else's patch does the same,
`upstream` is that patch's subject.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import TypeVar, get_origin

from ..support.errors import LabError
from .manifest import NAME, document
from .patches import Series


@dataclass(frozen=True)
class Posting:
    name: str
    # Their subjects. They are posted in the order of the series.
    patches: list[str]
    prefix: str = "PATCH"
    # A file in patches/.
    cover: str = ""
    # The names of earlier postings, and of unposted patches that upstream has.
    needs: list[str] = field(default_factory=list)
    # For the maintainers and the security team only.
    private: bool = False
    # testgpu and the kselftests follow the patches.
    tests: bool = False
    cc: list[str] = field(default_factory=list)
    # For the sender, in the index.
    note: str = ""


@dataclass(frozen=True)
class Unposted:
    name: str
    patches: list[str]
    reason: str
    # The subject of someone else's patch that does the same.
    upstream: str = ""


Part = TypeVar("Part", Posting, Unposted)


@dataclass(frozen=True)
class Division:
    # In the order of sending.
    postings: Sequence[Posting]
    unposted: Sequence[Unposted]

    @staticmethod
    def load(directory: Path) -> "Division":
        with document(directory) as tables:
            division = Division([_part(Posting, table) for table in tables.get("posting", [])],
                                [_part(Unposted, table) for table in tables.get("unposted", [])])
            division._validate()
        return division

    def needed_by(self, posting: Posting) -> list[Unposted | Posting]:
        """Directly or not, in the order in which they apply."""
        names = set(posting.needs)
        for other in reversed(self.postings):
            if other.name in names:
                names.update(other.needs)
        return [part for part in self._parts if part.name in names]

    def require_match(self, series: Series) -> None:
        """Each patch is listed once, and nothing else is."""
        if not self.postings:
            raise LabError(f"{NAME} has no [[posting]]; the lab's division.py describes them")
        subjects = Counter(patch.subject for patch in series.patches)
        listed = Counter(subject for part in self._parts for subject in part.patches)
        problems = [f"{patch.name} is in no posting, and not listed as unposted: {patch.subject}"
                    for patch in series.patches if patch.subject not in listed]
        problems += [f"{part.name} lists a subject that no patch has: {subject}"
                     for part in self._parts for subject in part.patches if subject not in subjects]
        problems += [f"listed {times} times: {subject}"
                     for subject, times in listed.items() if times > 1]
        problems += [f"{times} patches have one subject: {subject}"
                     for subject, times in subjects.items() if times > 1]
        if problems:
            raise LabError(f"the postings in {NAME} do not match the patches", "\n".join(problems))

    @property
    def _parts(self) -> list[Unposted | Posting]:
        return [*self.unposted, *self.postings]

    def _validate(self) -> None:
        for name, times in Counter(part.name for part in self._parts).items():
            if times > 1:
                raise ValueError(f"the name {name!r} is used {times} times")
        if sum(posting.tests for posting in self.postings) > 1:
            raise ValueError("only one posting can have the tests")
        available = {part.name for part in self.unposted if part.upstream}
        for posting in self.postings:
            if unknown := sorted(set(posting.needs) - available):
                raise ValueError(f"{posting.name} needs {unknown[0]!r}, which is neither an "
                                 "earlier posting nor an unposted patch that upstream has")
            if not re.fullmatch(r"(?:[\w.-]+ )*PATCH(?: [\w.-]+)*", posting.prefix, re.ASCII):
                raise ValueError(f"the prefix of {posting.name} must be PATCH, with words such "
                                 "as RFC, v2 or a tree's name around it")
            if bool(posting.cover) != (len(posting.patches) > 1 or posting.tests):
                raise ValueError(f"{posting.name} must have a cover if, and only if, it has "
                                 "several patches")
            if posting.cover.endswith(".patch") or "/" in posting.cover:
                raise ValueError(f"the cover of {posting.name} must be a file beside {NAME} "
                                 "whose name does not end in .patch")
            available.add(posting.name)


def _part(kind: type[Part], table: Mapping[str, object]) -> Part:
    what = f"[[{kind.__name__.lower()}]]"
    if not isinstance(table, dict):
        raise ValueError(f"{what} must be a table")
    name = table.get("name")
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name):
        raise ValueError(f"each {what} needs a name of lower-case letters, digits and dashes")
    if unknown := sorted(set(table) - {key.name for key in fields(kind)}):
        raise ValueError(f"{name} has the unknown key {unknown[0]!r}")
    for key in fields(kind):
        value = table.get(key.name)
        if not value and key.default is MISSING and key.default_factory is MISSING:
            raise ValueError(f"{name} has no {key.name}")
        if value is not None and (
                type(value) is not (get_origin(key.type) or key.type)
                or isinstance(value, list) and not all(isinstance(item, str) for item in value)):
            raise ValueError(f"{key.name} has the wrong type in {name}")
    return kind(**table)
