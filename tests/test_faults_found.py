"""What we say that we found is what the known failures hold."""

import re

import pytest
from faults_found import ENGINES, OTHERS, causes_in, pages

from opsweep.known.reading import parse_known_failures
from support import ROOT

FILES = sorted((ROOT / "known-failures").glob("*.toml"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_rule_has_a_kind_and_a_page(path):
    assert [rule.name for rule in parse_known_failures(path.read_bytes(), path.name) if not rule.kind] == []
    assert path.stem in ENGINES | OTHERS


def test_the_pages_are_current():
    assert [path.name for path, text in pages().items() if path.read_text() != text] == []


def test_the_readme_counts_only_faults():
    [count] = re.findall(r"\[(\d+) faults\]\(docs/faults-found.md\)", (ROOT / "README.md").read_text())
    assert int(count) == sum(len(causes_in(name)["fault"]) for name in ENGINES)
