"""One known-failure rule, and what it matches."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from itertools import compress

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from opsweep.driver.specs import Spec
from opsweep.known.baseline import Baseline, is_no_worse, verdict_of
from opsweep.known.setup import Setup
from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList, id_prefix
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.conditions import Condition
from opsweep_cases.editions import edition_of
from opsweep_cases.operators import OPERATORS
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.of_cases import traits_for

KINDS = ("fault", "limit", "open")


@dataclass(frozen=True, eq=False)
class KnownFailure:
    """Every field that is given must match; within a field, any one value."""

    file: str
    number: int
    format: int  # of its file
    reason: str
    witness: str
    kind: str = ""
    link: str = ""
    varying: bool = False
    intermittent: bool = False
    backends: tuple[Spec, ...] = ()
    versions: SpecifierSet | None = None
    vector_levels: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    # A case must meet all of the conditions in one of these.
    alternatives: tuple[tuple[Condition, ...], ...] = ()
    verdicts: tuple[str, ...] = ()
    worst: str = ""  # a severity
    messages: tuple[str, ...] = ()
    baselines: tuple[Baseline, ...] = ()  # all those of its file

    @property
    def name(self) -> str:
        return f"{self.file}, rule {self.number}"

    @property
    def is_steady(self) -> bool:
        """Whether a case that fails by it does so on every run."""
        return not (self.varying or self.intermittent)

    @property
    def is_harmful(self) -> bool:
        """Whether its cases may damage their process."""
        return self.varying and ("crash" in self.verdicts or not (self.verdicts or self.messages))

    def is_for(self, setup: Setup) -> bool:
        return (
            (not self.backends or any(map(setup.is_named_by, self.backends)))
            and (not self.vector_levels or setup.vector_level in self.vector_levels)
            and (self.versions is None or _is_within(setup.version, self.versions))
        )

    def baselines_for(self, setup: Setup, seed: int) -> list[Baseline]:
        """Those of the setup that is most like this one, with that of this seed first."""
        own = [
            each for each in self.baselines if each.setup.is_on_device_of(setup) and self.is_for(each.setup)
        ]
        best = max((setup.likeness(each.setup) for each in own), default=None)
        alike = [each for each in own if setup.likeness(each.setup) == best]
        return sorted(alike, key=lambda each: each.seed != seed)

    def may_cover(self, case: Case) -> bool:
        """The part of `covers` that is the same for a whole group."""
        return (
            case.data in (self.data or (case.data,))
            and self.knows(edition_of(case))
            and self.may_cover_prefix(id_prefix(case.op, case.dtypes).removesuffix("/"))
        )

    def knows(self, edition: int) -> bool:
        """A rule of format 1 was written before there were newer cases, and must not hide their faults."""
        return self.format > 1 or edition == FIRST_EDITION

    def may_cover_prefix(self, prefix: str) -> bool:
        op, _, spelt = prefix.partition("/")
        names = tuple(spelt.split(","))
        dtypes = OPERATORS[op].value_dtypes(names) if len(names) > 1 else {*names}
        # What stands before a pattern's first wildcard.
        starts = [re.split(r"[*?[]", pattern)[0] for pattern in self.cases]
        return (
            op in (self.ops or (op,))
            and (not self.dtypes or not dtypes.isdisjoint(self.dtypes))
            and (not starts or any(f"{prefix}/".startswith(start[: len(prefix) + 1]) for start in starts))
        )

    def covers(self, case: Case) -> bool:
        """For a case that it `may_cover`."""
        return bool(self.covered(CaseList.of([case])))

    def covered(self, cases: CaseList) -> CaseList:
        """Those that it `covers`."""
        configurations = cases.configurations
        if self.cases:
            configurations = [
                f
                for f in configurations
                if any(fnmatchcase(cases.prefix + f.text, each) for each in self.cases)
            ]
        if self.alternatives:
            traits = map(traits_for(cases.op, cases.dtypes), configurations)
            configurations = list(compress(configurations, map(self._holds, traits)))
        return CaseList(cases.op, cases.dtypes, configurations)

    def _holds(self, traits: Traits) -> bool:
        for conditions in self.alternatives:
            for condition in conditions:
                if not condition.holds(traits):
                    break
            else:
                return True
        return False

    def expects(self, state: str, message: str | None) -> bool:
        """`state` is a failing one of baseline.py. A message that is not at hand counts as matching."""
        verdict = verdict_of(state)
        return (
            verdict in (self.verdicts or (verdict,))
            and (verdict != "wrong-value" or is_no_worse(state, self.worst or state))
            and (not self.messages or message is None or any(text in message for text in self.messages))
        )


@cache
def _is_within(version: str, versions: SpecifierSet) -> bool:
    """A version that cannot be read is in no range, so that its failures show."""
    try:
        # Engines append build numbers and hashes.
        return versions.contains(Version(version.split("-")[0].split(" ")[0]).base_version, prereleases=True)
    except InvalidVersion:
        return False
