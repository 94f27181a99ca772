# SPDX-License-Identifier: GPL-2.0
"""lab post"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..builds.base import kernel_base
from ..builds.lab import Lab
from ..series.division import Division
from ..series.origin import Origin
from ..series.outbox import INDEX, require_vacant, write
from ..series.posting import prepare
from ..series.recipients import mailbox
from ..support.errors import LabError
from ..support.progress import Step

HELP = "write the series as separate postings for git send-email; it sends nothing"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", metavar="DIR", type=Path, required=True,
                        help="a new or empty directory, which gets a folder for each posting")
    parser.add_argument("--author", metavar="'NAME <ADDRESS>'",
                        help="who the mails are from (default: the author in patches/)")


@contextmanager
def _source(lab: Lab) -> Iterator[Path]:
    """A user's tree is read in place, since the lab's copy would lack its history."""
    if lab.settings.kernel_source and lab.settings.kernel_source.is_dir():
        yield lab.settings.kernel_source
    else:
        with kernel_base(lab).held(lab) as tree:
            yield tree


def run(lab: Lab, options: argparse.Namespace) -> int:
    directory: Path = options.output
    require_vacant(directory)
    if options.author is not None and not mailbox(options.author)[0]:
        raise LabError("--author needs a name as well as an address")
    # Before the source, which may have to be fetched.
    Division.load(lab.settings.patches).require_match(lab.series)
    with _source(lab) as tree, Step("preparing the postings", announce=False):
        outbox = prepare(lab.settings.repository, tree,
                         Origin.of(tree, debian=not lab.settings.kernel_source), options.author)
    write(outbox, directory)
    print(f"Wrote {len(outbox.postings)} postings to {directory}, and sent nothing. "
          f"Read {directory / INDEX} first.")
    return 0
