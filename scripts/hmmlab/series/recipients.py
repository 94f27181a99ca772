# SPDX-License-Identifier: GPL-2.0
"""Who gets a posting, by the tree's scripts/get_maintainer.pl."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from email.utils import formataddr, parseaddr
from pathlib import Path

from ..support.errors import LabError
from ..support.files import File, write_files
from ..support.process import spawn
from .division import Posting
from .patches import Patch

SECURITY = "security@kernel.org"
# The options that a .get_maintainer.conf could otherwise turn into another answer or format.
_GET_MAINTAINER = ("perl", "scripts/get_maintainer.pl", "--email", "--m", "--r", "--l", "--n",
                   "--no-git", "--no-git-fallback", "--no-git-blame", "--no-interactive",
                   "--multiline", "--roles", "--no-rolestats")
_STABLE_TAG = re.compile(rb"^(Cc:.*\bstable@)vger\.(kernel\.org)", re.MULTILINE | re.IGNORECASE)
_ADDRESS = r"[\w.+=-]+@[\w-]+(?:\.[\w-]+)+"


@dataclass(frozen=True)
class Recipients:
    """As they go in a header, with names encoded."""

    to: Sequence[str]
    cc: Sequence[str]


def mailbox(text: str) -> tuple[str, str]:
    """The name, which may be empty, and the address."""
    name, address = parseaddr(text)
    if not text.isprintable() or not re.fullmatch(_ADDRESS, address, re.ASCII):
        raise LabError(f"{text!r} is not of the form NAME <ADDRESS>")
    return name, address


def with_private_stable_tag(patch: Patch) -> Patch:
    """git send-email copies a mail to its Cc: tags, and stable@kernel.org delivers to nobody."""
    message, divider, diff = patch.text.partition(b"\n---\n")
    return Patch(patch.name, _STABLE_TAG.sub(rb"\1\2", message) + divider + diff)


def recipients(posting: Posting, patches: Sequence[Patch], tree: Path) -> Recipients:
    roles = _roles(patches, tree)
    to = [who for who, role in roles if re.search(r"(?:^|,)(?:maintainer|supporter)\b", role)]
    if posting.private:
        lists = _lists(tree)
        _require_no_list(posting, patches, lists)
        to = [who for who in to if mailbox(who)[1].lower() not in lists]
        cc = [SECURITY, *posting.cc]
    else:
        cc = [*(who for who, _ in roles), *posting.cc]
    if not to:
        to, cc = cc[:1], cc[1:]
    headers: dict[str, str] = {}
    for name, address in map(mailbox, [*to, *cc]):
        headers.setdefault(address.lower(), formataddr((name, address)))
    everyone, direct = list(headers.values()), len({mailbox(who)[1].lower() for who in to})
    return Recipients(everyone[:direct], everyone[direct:])


def _roles(patches: Sequence[Patch], tree: Path) -> list[tuple[str, str]]:
    with tempfile.TemporaryDirectory(prefix="hmm-p2p-") as directory:
        files = {f"{number}.patch": File(patch.text) for number, patch in enumerate(patches)}
        write_files(Path(directory), files)
        with spawn([*_GET_MAINTAINER, *(Path(directory, name) for name in files)], cwd=tree,
                   stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            output, errors = (data.decode(errors="replace") for data in child.communicate())
    roles = re.findall(r"^(.*?@\S+)(?: \((.*)\))?$", output, re.MULTILINE)
    if child.returncode or not roles:
        raise LabError(f"scripts/get_maintainer.pl in {tree} names nobody", errors)
    return roles


def _lists(tree: Path) -> set[str]:
    maintainers = (tree / "MAINTAINERS").read_text(errors="replace").lower()
    return set(re.findall(rf"^l:\s*({_ADDRESS})", maintainers, re.MULTILINE))


def _require_no_list(posting: Posting, patches: Sequence[Patch], lists: set[str]) -> None:
    named = [("its cc", address) for address in posting.cc]
    named += [(patch.name, tag) for patch in patches for tag in re.findall(
        r"^(?:Cc|[\w-]+-by):.*", patch.emptied().text.decode(errors="replace"), re.M | re.I)]
    for where, text in named:
        for address in re.findall(_ADDRESS, text.lower()):
            if address in lists or re.search(r"@(?:vger|lists)\.", address):
                raise LabError(f"{posting.name} is private, but {where} names the list {address}")
