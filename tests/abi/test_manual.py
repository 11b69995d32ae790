"""The manual's lists of functions agree with the interface table."""

import fnmatch
import re
import unittest
from pathlib import Path

from tools.bindings.functions import read_chapter

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = ROOT / "docs/reference"


def all_functions():
    chapters = map(read_chapter, (ROOT / "api/functions").glob("*.api"))
    return [each for chapter in chapters for each in chapter.functions if not each.is_large]


class ManualTest(unittest.TestCase):
    def matching(self, cell, names):
        matched = set()
        for pattern in re.findall(r"`(MPI[\w*]+)`", cell):
            found = fnmatch.filter(names, pattern)
            self.assertTrue(found, f"{pattern} names no function")
            matched.update(found)
        return matched

    def test_the_list_of_unsupported_functions_is_true(self):
        functions = all_functions()
        names = [function.name for function in functions]
        _limits, section = (REFERENCE / "limits.md").read_text().split("## Unsupported functions")
        rows = [line for line in section.splitlines() if line.startswith("|")]
        listed = self.matching("".join(rows), names)
        self.assertEqual(listed, {function.name for function in functions if function.target is None})

    def test_the_reference_has_every_extension(self):
        text = "".join(page.read_text() for page in REFERENCE.rglob("*.md"))
        extensions = {function.name for function in all_functions() if function.name.startswith("MPIX_")}
        self.assertEqual(extensions - set(re.findall(r"MPIX_\w+", text)), set())
