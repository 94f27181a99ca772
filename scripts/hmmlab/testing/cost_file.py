# SPDX-License-Identifier: GPL-2.0
"""The file that holds the figures of one check of the costs suite."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from ..support.errors import LabError
from .fault_costs import Cost, Costs

FORMAT_VERSION = 1


@dataclass(frozen=True)
class CostFile:
    kernel: str
    costs: Costs

    @staticmethod
    def name(check: str) -> str:
        return f"costs/{check}.json"

    def text(self) -> str:
        text = json.dumps({"version": FORMAT_VERSION, "unit": "emulated guest instructions",
                           **asdict(self)}, indent=1)
        # One line for each Cost.
        return re.sub(r"\{[^{}]*\}", lambda found: json.dumps(json.loads(found[0])), text) + "\n"

    @staticmethod
    def load(path: Path) -> "CostFile":
        try:
            document = json.loads(path.read_text())
            if document["version"] != FORMAT_VERSION:
                raise ValueError(f"its version must be {FORMAT_VERSION}")
            return CostFile(document["kernel"], {
                case: {name: Cost(**cost) for name, cost in subjects.items()}
                for case, subjects in document["costs"].items()})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LabError(f"{path} is malformed: {error!r}") from None
