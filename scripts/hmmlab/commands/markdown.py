# SPDX-License-Identifier: GPL-2.0
"""Tables, and the places in a page that take them."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from ..support.errors import LabError

_BLOCK = re.compile(r"^(<!-- lab publish: (\S+) -->\n).*?^(<!-- end -->\n)", re.M | re.S)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(row)} |" for row in (heading, *rows))
    return "\n".join([first, "|---|" + "--:|" * (len(heading) - 1), *others])


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


def with_blocks(page: str, blocks: Mapping[str, str]) -> str:
    """Fills each stretch from `<!-- lab publish: NAME -->` to `<!-- end -->`."""
    def filled(found: re.Match[str]) -> str:
        if found[2] not in blocks:
            raise LabError(f"there are no figures called {found[2]!r}")
        return f"{found[1]}\n{blocks[found[2]]}\n\n{found[3]}"

    text, replaced = _BLOCK.subn(filled, page)
    if replaced != page.count("<!-- lab publish:"):
        raise LabError("the page has lost a comment that ends a block of figures: <!-- end -->")
    return text
