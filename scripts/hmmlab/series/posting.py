# SPDX-License-Identifier: GPL-2.0
"""Makes the mails of each posting.

The whole series is committed on a copy of the files that it touches. Each posting's commits are
then picked onto the base and what the posting needs, so its diffs owe nothing to other postings.
"""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from email.header import Header
from email.utils import formataddr
from pathlib import Path

from ..support.errors import LabError
from ..support.git import Git
from .cover import Cover, summary
from .division import Division, Posting, Unposted
from .export import format_patches
from .fit import fit
from .intree import with_tests
from .origin import Origin
from .patches import Patch, Series
from .recipients import Recipients, mailbox, recipients, with_private_stable_tag

_BASE = "base"


@dataclass(frozen=True)
class Prepared:
    posting: Posting
    title: str
    recipients: Recipients
    # What it needs and the base lacks.
    upstream: Sequence[Unposted]
    earlier: Sequence["Prepared"]
    patches: Sequence[Patch]
    cover: Patch | None = None

    @property
    def mails(self) -> list[Patch]:
        return [*([self.cover] if self.cover else []), *self.patches]

    @property
    def waits_for(self) -> list["Prepared"]:
        return [] if self.posting.private else [other for other in self.earlier
                                                if other.posting.private]


@dataclass(frozen=True)
class Outbox:
    origin: Origin
    postings: Sequence[Prepared]
    unposted: Sequence[Unposted]
    # The fixes that the base has.
    skipped: Sequence[Patch]


def patch_id(git: Git, patch: Patch) -> str:
    return git.run("patch-id", "--stable", data=patch.text).split()[0].decode()


def prepare(repository: Path, tree: Path, origin: Origin, author: str | None = None) -> Outbox:
    """Reads the repository and the kernel tree, and writes to neither."""
    directory = repository / "patches"
    whole, division = Series.load(directory), Division.load(directory)
    division.require_match(whole)
    covers = {posting.name: Cover.load(directory / posting.cover)
              for posting in division.postings if posting.cover}
    fitted = fit(whole, tree)
    series = fitted.needed
    if any(posting.tests for posting in division.postings):
        series = with_tests(series, repository, tree)
    tests = series.patches[len(fitted.needed.patches):]
    private = {subject for posting in division.postings if posting.private
               for subject in posting.patches}
    patches = [with_private_stable_tag(patch) if patch.subject in private else patch
               for patch in series.patches]
    if author:
        patches = [_by(author, patch) for patch in patches]
    series = replace(series, patches=patches)
    with series.trial(tree) as git:
        desk = _Desk(git, tree, origin, division, series)
        desk.commit_series()
        for posting in division.postings:
            subjects = posting.patches + [patch.subject for patch in tests if posting.tests]
            if own := desk.named(subjects):
                desk.prepare(posting, own, covers.get(posting.name))
    return Outbox(origin, list(desk.prepared.values()), division.unposted, fitted.skipped)


def _by(author: str, patch: Patch) -> Patch:
    header = f"From: {formataddr(mailbox(author))}\n".encode()
    return Patch(patch.name, re.sub(rb"^From: .*\n(?:[ \t].*\n)*", lambda _: header, patch.text,
                                    count=1, flags=re.MULTILINE))


@dataclass
class _Desk:
    git: Git
    tree: Path
    origin: Origin
    division: Division
    series: Series
    # By subject, and by name.
    commits: dict[str, str] = field(default_factory=dict)
    prepared: dict[str, Prepared] = field(default_factory=dict)

    def named(self, subjects: Sequence[str]) -> list[Patch]:
        return [patch for patch in self.series.patches if patch.subject in subjects]

    def commit_series(self) -> None:
        self.git.run("init")
        self.git.run("add", "--force", ".")
        self.git.run("commit", "--allow-empty", f"--message={self.origin.release}")
        self.git.run("tag", _BASE)
        self._am(self.series.patches, *self.series.git_options)
        self.commits = dict(zip((patch.subject for patch in self.series.patches),
                                self.git.text("rev-list", "--reverse", f"{_BASE}..").split()))

    def prepare(self, posting: Posting, own: Sequence[Patch], cover: Cover | None) -> None:
        needs = self.division.needed_by(posting)
        upstream = [part for part in needs
                    if isinstance(part, Unposted) and self.named(part.patches)]
        earlier = [self.prepared[part.name] for part in needs if part.name in self.prepared]
        self.git.run("checkout", "--detach", _BASE)
        self._pick(posting, [patch for part in upstream for patch in self.named(part.patches)])
        for other in earlier:
            try:
                self._am(other.patches)
            except LabError as error:
                raise LabError(f"{posting.name} needs {other.posting.name}, which does not apply "
                               "after its other needs; make it need them too", error.log) from None
        start = self.git.text("rev-parse", "HEAD")
        self._pick(posting, own)

        people = recipients(posting, own, self.tree)
        generated, *patches = self._format(posting, people, start, numbered=len(own) > 1)
        if len(own) == 1:
            cover = None
        result = Prepared(posting, cover.title if cover else own[0].subject, people, upstream,
                          earlier, patches)
        if cover:
            letter = _letter(generated, cover, self._about_base(result), self._trailers(result))
            result = replace(result, cover=letter)
        else:
            note = "\n\n".join(filter(None, [self._about_base(result), self._trailers(result)]))
            result = replace(result, patches=[_annotated(patches[0], note)])
        self.prepared[posting.name] = result

    def _am(self, patches: Sequence[Patch], *options: str) -> None:
        self.git.run("am", *options, data=b"\n".join(patch.text for patch in patches))

    def _pick(self, posting: Posting, patches: Sequence[Patch]) -> None:
        for patch in patches:
            if self.git.succeeds("cherry-pick", self.commits[patch.subject]):
                continue
            files = set(self.git.text("diff", "--name-only", "--diff-filter=U").splitlines())
            have = {subject for part in (posting, *self.division.needed_by(posting))
                    for subject in part.patches}
            raise LabError(
                f"{patch.name} does not apply on what the posting {posting.name} needs",
                "\n".join(f"{other.name} changes {', '.join(sorted(files & set(other.paths)))} "
                          "before it, and is not among the needs"
                          for other in self.series.patches[:self.series.patches.index(patch)]
                          if other.subject not in have and files & set(other.paths)))

    def _format(self, posting: Posting, people: Recipients, start: str,
                numbered: bool) -> Sequence[Patch]:
        # git gives the cover letter to the committer.
        name, address = self.git.text("log", "-1", "--format=%an%n%ae").split("\n")
        git = Git(self.git.directory, user_configuration=False,
                  environment={"GIT_COMMITTER_NAME": name, "GIT_COMMITTER_EMAIL": address})
        return format_patches(git, f"{start}..HEAD", "--numbered" if numbered else "--no-numbered",
                              f"--subject-prefix={posting.prefix}",
                              *(f"--to={who}" for who in people.to),
                              *(f"--cc={who}" for who in people.cc))

    def _about_base(self, result: Prepared) -> str:
        needs = [f'"{part.upstream}", which upstream has' for part in result.upstream]
        needs += [f'"{other.title}"' + (f" ({len(other.patches)} patches)" if other.cover else "")
                  for other in result.earlier]
        lines = [f"Based on {self.origin.release}" + (", plus:\n" if needs else "."),
                 *(textwrap.fill(need, 72, initial_indent=" - ", subsequent_indent="   ")
                   for need in needs)]
        for other in result.waits_for:
            lines += ["", textwrap.fill(f'NOT TO BE SENT YET: this waits until "{other.title}" '
                                        "is public.", 72)]
        return "\n".join(lines)

    def _trailers(self, result: Prepared) -> str:
        """Upstream's version of a fix has an id that is not known here."""
        return "\n".join([*([f"base-commit: {self.origin.commit}"] if self.origin.commit else []),
                          *(f"prerequisite-patch-id: {patch_id(self.git, patch)}"
                            for other in result.earlier for patch in other.patches)])


def _letter(generated: Patch, cover: Cover, about_base: str, trailers: str) -> Patch:
    text = generated.text.decode()
    title = cover.title if cover.title.isascii() else Header(cover.title, "utf-8").encode()
    headers = _declaring_utf8(text.partition("\n\n")[0].replace("*** SUBJECT HERE ***", title))
    parts = [headers, cover.text, about_base, summary(text), trailers]
    return Patch(generated.name, ("\n\n".join(filter(None, parts)) + "\n").encode())


def _annotated(patch: Patch, note: str) -> Patch:
    headers, _, body = patch.text.partition(b"\n\n")
    if not note.isascii():
        headers = _declaring_utf8(headers.decode()).encode()
    text = headers + b"\n\n" + body
    return Patch(patch.name, text.replace(b"\n---\n", f"\n---\n{note}\n\n".encode(), 1))


def _declaring_utf8(headers: str) -> str:
    if "\nContent-Type: " in headers:
        return headers
    return (f"{headers}\nMIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\n"
            "Content-Transfer-Encoding: 8bit")
