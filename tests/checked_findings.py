"""Sweeps a backend with planted faults, and holds its findings to benchmarks/finding_checks.py."""

from finding_checks import untrue
from regrouping import started

from support import ROOT

PLANTED = f"{ROOT}/tests/backends/planted.py:Planted,faults="


def flaws_in(results):
    with started(*results["backends"]) as running:
        return list(untrue(results, running))


def findings_of(sweep, faults, *options):
    results = sweep(f"--backend={PLANTED}{faults}", "-k=not big and not large", *options).results
    assert results["notices"] == flaws_in(results) == []
    return results
