# SPDX-License-Identifier: GPL-2.0
import re
import unittest

from hmmlab.host.settings import REPOSITORY
from hmmlab.support.git import Git

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md",
         *sorted(REPOSITORY.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """GitHub makes them so, and so do most other viewers."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.+)$", prose(page), re.M)}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or target.suffix == ".md" and anchor in anchors(target))


class Docs(unittest.TestCase):
    maxDiff = None

    def test_every_relative_link_resolves(self):
        links = [(page, link) for page in PAGES
                 for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(page))]
        self.assertTrue(links)
        self.assertEqual([f"{page.name}: {link}" for page, link in links
                          if not resolves(page, link)], [])

    def test_no_tracked_file_has_a_conflict_marker(self):
        names = Git(REPOSITORY).text("ls-files", "-z").split("\0")
        files = [path for name in names if (path := REPOSITORY / name).is_file()]
        self.assertTrue(files)
        # A line of seven equals signs can be a heading's underline, and is never a marker alone.
        marker = re.compile(rb"^(?:<{7}|\|{7}|>{7})(?: |\r?$)", re.M)
        self.assertEqual([path for path in files if marker.search(path.read_bytes())], [])
