"""Every relative link of the manual leads to a file and a heading, and the README to every page."""

import re
import unittest

from pages import PAGES, ROOT, prose


def links(text):
    text = re.sub(r"`[^`]*`", "code", prose(text))
    found = re.findall(r'\]\(([^)\s]+)[^)]*\)|\b(?:src|href)="([^"]+)"', text)
    return [link for link in map("".join, found) if not re.match(r"[a-z]+:", link)]


def anchors(text):
    """As GitHub makes them."""
    names = []
    for heading in re.findall(r"^#+ (.*)", prose(text), re.MULTILINE):
        name = re.sub(r"\]\([^)]*\)|[^\w -]", "", heading.lower()).replace(" ", "-")
        names.append(name)
    return {
        f"{name}-{earlier}" if (earlier := names[:i].count(name)) else name
        for i, name in enumerate(names)
    }


def broken(page, text):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target.read_text()))

    return [link for link in links(text) if not resolves(link)]


class Links(unittest.TestCase):
    def test_all_resolve(self):
        faults = {page.name: broken(page, page.read_text()) for page in PAGES}
        self.assertEqual({name: links for name, links in faults.items() if links}, {})

    def test_the_readme_leads_to_every_page(self):
        linked = {ROOT / link.partition("#")[0] for link in links(PAGES[0].read_text())}
        self.assertEqual([page.name for page in PAGES[1:] if page not in linked], [])

    def test_broken_ones_are_found(self):
        text = (
            '[a](#the-manual) [b](#none) [c\nd](none.md) <img src="none.svg"> `[e](f)` [g](ftp://h)'
        )
        self.assertEqual(broken(PAGES[0], text), ["#none", "none.md", "none.svg"])


if __name__ == "__main__":
    unittest.main()
