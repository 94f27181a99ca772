# SPDX-License-Identifier: GPL-2.0
"""The file that holds the figures of one run of the costs suite."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from ..support.errors import LabError
from .fault_costs import Cost, Costs

FORMAT_VERSION = 1


@dataclass(frozen=True)
class CostFile:
    kernel: str
    checks: Mapping[str, Costs]

    def save(self, path: Path) -> None:
        text = json.dumps({"version": FORMAT_VERSION, "unit": "emulated guest instructions",
                           **asdict(self)}, indent=1)
        # One line for each Cost.
        text = re.sub(r"\{[^{}]*\}", lambda found: json.dumps(json.loads(found[0])), text)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text + "\n")

    @staticmethod
    def load(path: Path, checks: Iterable[str]) -> "CostFile":
        try:
            document = json.loads(path.read_text())
            if document["version"] != FORMAT_VERSION:
                raise ValueError(f"its version must be {FORMAT_VERSION}")
            return CostFile(document["kernel"], {
                check: {case: {name: Cost(**cost) for name, cost in subjects.items()}
                        for case, subjects in document["checks"][check].items()}
                for check in checks})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LabError(f"{path} is malformed: {error!r}") from None
