# SPDX-License-Identifier: GPL-2.0
"""Each posting of `lab post` applies and builds on what it states, and git would send it.

The checks go by what the mails say, as a maintainer would. git runs with --dry-run, and in a
sandbox that has no network.
"""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from email import message_from_bytes
from email.headerregistry import HeaderRegistry
from email.message import Message
from email.utils import getaddresses
from functools import partial
from pathlib import Path

from ..builds.archive import fetch
from ..builds.base import kernel_base
from ..builds.lab import Lab
from ..builds.patching import fitted
from ..host.sandbox import Sandbox
from ..host.sysroot import SUITE
from ..series.division import Division, Posting
from ..series.outbox import INDEX
from ..series.patches import Patch, Series
from ..series.posting import patch_id
from ..series.recipients import SECURITY
from ..support.errors import LabError
from ..support.files import digest, digest_files, read_files
from ..support.git import Git
from ..support.process import check
from ..testing.inputs import KSELFTESTS
from ..testing.results import Outcome, Result
from ..testing.suite import Check, Context
from .series import each_patch, targets

DEFAULT = True
ORDER = 35
INPUTS = (*KSELFTESTS, "scripts")

_LONGEST_MAIL = 100_000
_STRAY = "stray@lists.example"
# The sender's configuration adds a list to every mail, in each way that git offers.
_DRY_RUN = f"""
export PATH=$PATH:/email/usr/lib/git-core PERL5LIB=/email/usr/share/perl5
git config --global user.name 'A Sender'
git config --global user.email sender@example.org
git config --global sendemail.smtpServer /bin/false
git config --global sendemail.confirm never
for key in to cc bcc; do git config --global sendemail.$key {_STRAY}; done
for key in toCmd ccCmd; do git config --global sendemail.$key 'echo {_STRAY}; true'; done
eval "git send-email --dry-run $1"
"""


@dataclass(frozen=True)
class Posted:
    directory: Path
    division: Division
    # By folder, with the cover letter.
    mails: Mapping[str, Sequence[Patch]]
    by_id: Mapping[str, Patch]

    def patches(self, posting: Posting) -> list[Patch]:
        return [mail for mail in self.mails[posting.name] if not mail.is_empty]


def _posted(lab: Lab) -> Posted:
    repository, source = lab.settings.repository, str(lab.settings.kernel_source or "")

    def post(out: Path) -> None:
        check([sys.executable, repository / "scripts/lab", "post", "--output", out,
               *(["--kernel-source", source] if source else [])], "lab post failed")

    inputs = read_files(repository, *KSELFTESTS, "scripts/hmmlab")
    out = lab.cache.product("postings", digest(kernel_base(lab).revision, digest_files(inputs)),
                            post)
    mails = {folder.name: Series.load(folder).patches
             for folder in out.iterdir() if folder.is_dir()}
    return Posted(out, Division.load(lab.settings.patches), mails,
                  {patch_id(Git(out), mail): mail
                   for some in mails.values() for mail in some if not mail.is_empty})


def _stated(lab: Lab, posted: Posted, posting: Posting) -> list[Patch]:
    """What a posting says that it needs. Our version of a fix stands in for upstream's."""
    text = posted.mails[posting.name][0].text.decode()
    if not re.search(r"^Based on Linux \d", text, re.MULTILINE):
        raise LabError("it names no base")
    ours = {subject for part in posted.division.unposted
            if part.upstream and f'"{part.upstream}"' in " ".join(text.split())
            for subject in part.patches}
    ids = re.findall(r"^prerequisite-patch-id: (\w+)$", text, re.MULTILINE)
    if unknown := set(ids) - set(posted.by_id):
        raise LabError(f"no posting has the prerequisite {min(unknown)}")
    return [*(patch for patch in lab.series.patches if patch.subject in ours),
            *(posted.by_id[prerequisite] for prerequisite in ids)]


def _applies(lab: Lab, posted: Posted, posting: Posting) -> None:
    series = Series([*_stated(lab, posted, posting), *posted.patches(posting)])
    with kernel_base(lab).held(lab) as base, series.trial(base) as git:
        git.run("init")
        git.run("add", "--force", ".")
        git.run("commit", "--message=base")
        git.run("am", "--whitespace=error", data=b"\n".join(mail.text for mail in series.patches))


def _addresses(message: Message) -> set[str]:
    return {address for _, address in
            getaddresses([*message.get_all("To", []), *message.get_all("Cc", [])])}


def _is_well_formed(_lab: Lab, posted: Posted, posting: Posting) -> None:
    mails, count = posted.mails[posting.name], len(posted.patches(posting))
    if len(mails) != count + (count > 1):
        raise LabError(f"{len(mails)} mails for {count} patches")
    for number, mail in enumerate(mails):
        message = message_from_bytes(mail.text)
        headers = {name: HeaderRegistry()(name, " ".join(str(value).split()))
                   for name, value in message.items()}
        numbering = f" {number:0{len(str(count))}}/{count}" if count > 1 else ""
        problems = {
            "has a malformed header": any(value.defects for value in headers.values()),
            "has a header that is not ASCII": not mail.text.partition(b"\n\n")[0].isascii(),
            "is misnumbered": not headers["Subject"].startswith(f"[{posting.prefix}{numbering}] "),
            "has no To": not message["To"],
            "is signed off": b"\nSigned-off-by:" in mail.text,
            "has no charset": not mail.text.isascii() and not message.get_content_charset(),
            f"is over {_LONGEST_MAIL} bytes": len(mail.text) > _LONGEST_MAIL}
        for problem in filter(problems.get, problems):
            raise LabError(f"{mail.name} {problem}")


def _send_email(lab: Lab) -> Path:
    def build(out: Path) -> None:
        for package in ("git-email", "libmailtools-perl"):
            fetch(lab, package, SUITE, "tar -x --no-same-owner -C /out", out)

    return lab.cache.product("send-email", SUITE, build)


def _would_be_sent(lab: Lab, posted: Posted, posting: Posting) -> None:
    """With the command that the index gives."""
    index = (posted.directory / INDEX).read_text().replace("\\\n", "")
    command = re.search(rf"^ +git send-email((?: .*)? {posting.name}/\*\.patch)$", index, re.M)
    if not command:
        raise LabError("the index has no command for it", index)
    sandbox = Sandbox(lab.sysroot, {"/email": _send_email(lab), "/out": posted.directory},
                      directory="/out")
    output = check(sandbox.script(_DRY_RUN, command[1]), "git send-email refuses it")
    envelopes = [set(line.split()) for line in
                 re.findall(r"^Sendmail: \S+ -i (.*)", output, re.MULTILINE)]
    mails = posted.mails[posting.name]
    addressed = _addresses(message_from_bytes(mails[0].text))
    if len(envelopes) != len(mails) or not all(addressed <= envelope for envelope in envelopes):
        raise LabError("not every mail would reach every recipient", output)
    reached = set.union(*envelopes) - {"sender@example.org"}
    if not posting.private:
        if SECURITY in reached or "linux-kernel@vger.kernel.org" not in reached:
            raise LabError("it should reach linux-kernel, and not the security team", output)
    elif reached != addressed or SECURITY not in reached or any(
            re.search(r"@(?:vger\.|lists\.|kvack\.)", address) for address in reached):
        raise LabError(f"a private posting would reach {', '.join(sorted(reached))}")


def _nothing_is_lost(lab: Lab, posted: Posted) -> None:
    """The postings have the very lines that the patches add and remove."""
    def changes(patch: Patch) -> list[bytes]:
        return sorted(re.findall(rb"^[-+].*", patch.text.partition(b"\ndiff --git ")[2], re.M))

    mails = {mail.subject: mail for mail in posted.by_id.values()}
    unposted = {subject for part in posted.division.unposted for subject in part.patches}
    for patch in fitted(lab).needed.patches:
        if (patch.subject in mails) == (patch.subject in unposted):
            raise LabError(f"{patch.name} should be either posted or unposted")
        if patch.subject in mails and changes(mails[patch.subject]) != changes(patch):
            raise LabError(f"{patch.name} is posted with other changes")


def _result(name: str, act: Callable[[], None]) -> Result:
    try:
        act()
    except LabError as error:
        return Result(name, Outcome.FAILED, str(error))
    return Result(name, Outcome.PASSED)


def _mails(lab: Lab) -> list[Result]:
    posted = _posted(lab)
    return [_result("nothing is lost", partial(_nothing_is_lost, lab, posted)),
            *(_result(f"{posting.name} {what}", partial(act, lab, posted, posting))
              for posting in posted.division.postings if posting.name in posted.mails
              for what, act in [("applies", _applies), ("is well formed", _is_well_formed),
                                ("would be sent", _would_be_sent)])]


def _builds(lab: Lab, posting: Posting) -> list[Result]:
    posted = _posted(lab)
    if posting.name not in posted.mails:
        return [Result(posting.name, Outcome.SKIPPED, "the base has all of it", expected=True)]
    stated, target = _stated(lab, posted, posting), targets(lab)[0]
    return each_patch(lab, target, Series([*stated, *posted.patches(posting)]), len(stated))


def checks(context: Context) -> Iterator[Check]:
    lab = context.lab
    yield Check("mails", partial(_mails, lab))
    for posting in Division.load(lab.settings.patches).postings:
        yield Check(f"build-{posting.name}", partial(_builds, lab, posting), default=False)
