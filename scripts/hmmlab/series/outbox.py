# SPDX-License-Identifier: GPL-2.0
"""The directory that `lab post` writes: a folder for each posting, and an index for the sender."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from ..support.errors import LabError
from ..support.files import File, write_files
from .applying import uninterrupted
from .posting import Outbox, Prepared

INDEX = "index.txt"
# The mails name their recipients. This keeps git from adding any from its configuration or a tag.
_ONLY_AS_ADDRESSED = ("--no-to --no-cc --no-bcc --to-cmd=true --cc-cmd=true "
                      "--suppress-cc=body --suppress-cc=author")


def require_vacant(directory: Path) -> None:
    if directory.is_dir() and any(directory.iterdir()):
        raise LabError(f"{directory} is not empty; name a new directory")
    if not directory.is_dir() and (directory.exists() or directory.is_symlink()):
        raise LabError(f"{directory} is not a directory")


def write(outbox: Outbox, directory: Path) -> None:
    files = {f"{prepared.posting.name}/{mail.name}": File(mail.text)
             for prepared in outbox.postings for mail in prepared.mails}
    # The index comes last, so a directory that has it is complete.
    files[INDEX] = File(("\n\n".join(_index(outbox)) + "\n").encode())
    require_vacant(directory)
    with uninterrupted():
        write_files(directory, files)


def _item(marker: str, text: str) -> str:
    return textwrap.fill(text, 78, initial_indent=marker, subsequent_indent=" " * len(marker),
                         break_on_hyphens=False, break_long_words=False)


def _index(outbox: Outbox) -> Iterator[str]:
    origin = outbox.origin
    yield _item("", f"Postings on {origin.release}. Nothing has been sent.")
    yield "Before you send\n==============="
    yield _item("- ", f"The mails give base-commit {origin.commit}. Check that it is in a mainline "
                      "or maintainer's tree." if origin.commit else
                      f"The mails give no base-commit, because {origin.lack}. To get one, run "
                      "`lab post` again with --kernel-source and a clone of the maintainer's tree.")
    yield _item("- ", "Read Documentation/process/coding-assistants.rst and generated-content.rst. "
                      "An LLM wrote these patches, and you answer for them. Review them, check the "
                      "author in From: (--author sets it) and any Fixes: tag, and then sign off:")
    yield ("    git interpret-trailers --in-place \\\n"
           "        --trailer 'Signed-off-by: NAME <ADDRESS>' \\\n"
           "        $(ls */*.patch | grep -v /0000-)")
    yield _item("- ", "Try each command below with --dry-run, and read the recipients. "
                      "Add to each mail a link to the postings that it needs.")
    yield "Send in this order\n=================="
    for number, prepared in enumerate(outbox.postings, 1):
        yield from _entry(f"{number}. ", prepared)
    if outbox.unposted or outbox.skipped:
        yield "Not posted\n=========="
    for part in outbox.unposted:
        yield "\n".join([*(_item("- ", subject) for subject in part.patches),
                         _item("    ", part.reason)])
    if outbox.skipped:
        yield "\n".join([*(_item("- ", patch.subject) for patch in outbox.skipped),
                         _item("    ", "Already in the base. Check that no cover letter counts on "
                                       "them.")])


def _entry(marker: str, prepared: Prepared) -> Iterator[str]:
    posting, count, indent = prepared.posting, len(prepared.patches), " " * len(marker)
    sentences = []
    if posting.private:
        sentences.append(
            "PRIVATE: for its maintainers and the security team, and for no public list. Read "
            "Documentation/process/security-bugs.rst first. It counts a bug that was found with "
            "AI assistance as public, so expect to be asked to post in the open. Once it may be "
            "public, set private = false in patches/series.toml and make the postings again.")
    if prepared.waits_for:
        names = " and ".join(other.posting.name for other in prepared.waits_for)
        sentences.append(f"WAITS: do not send it until {names} is public.")
    if needs := [*(f'upstream\'s "{part.upstream}"' for part in prepared.upstream),
                 *(other.posting.name for other in prepared.earlier)]:
        sentences.append(f"It needs {', '.join(needs)}.")
    yield "\n".join([
        _item(marker, f"{posting.name} ({count} patch{'es' if count > 1 else ''}): "
                      f"{prepared.title}"),
        *(_item(indent, text) for text in [*sentences, posting.note] if text)])
    options = f"{_ONLY_AS_ADDRESSED} " if posting.private else ""
    command = _item(f"{indent}  ", f"git send-email {options}{posting.name}/*.patch")
    yield command.replace("\n", " \\\n    ")
