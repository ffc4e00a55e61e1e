"""One known-failure rule, and what it matches."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from itertools import compress, repeat

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from opsweep.driver.specs import Spec
from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList
from opsweep_cases.conditions import Condition
from opsweep_cases.form import Form
from opsweep_cases.ids import spell_dtypes
from opsweep_cases.traits import traits_of_form


@dataclass(frozen=True, eq=False)
class KnownFailure:
    """Every field that is given must match; within a field, any one value."""

    name: str  # the file, and the rule's number in it
    reason: str
    witness: str
    link: str = ""
    varying: bool = False
    backends: tuple[Spec, ...] = ()
    versions: SpecifierSet | None = None
    cases: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    # A case must meet all of the conditions in one of these.
    alternatives: tuple[tuple[Condition, ...], ...] = ()
    verdicts: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()

    def is_for(self, name: str, options: Mapping[str, str], version: str) -> bool:
        """`options` include the backend's defaults."""
        lowered = {(key.lower(), value.lower()) for key, value in options.items()}
        names = (name.lower(), name.lower().rpartition(":")[2])
        if self.backends and not any(s.name in names and s.options.items() <= lowered for s in self.backends):
            return False
        return self.versions is None or _is_within(version, self.versions)

    def may_cover(self, case: Case) -> bool:
        """The part of `covers` that is the same for a whole group."""
        return (
            case.op in (self.ops or (case.op,))
            and case.data in (self.data or (case.data,))
            and (not self.dtypes or bool({*self.dtypes} & {*spell_dtypes(case.op, case.dtypes).split(",")}))
        )

    def covers(self, case: Case) -> bool:
        """For a case that it `may_cover`."""
        return bool(self.covered(CaseList.of([case])))

    def covered(self, cases: CaseList) -> CaseList:
        """Those that it `covers`."""
        forms = cases.forms
        if self.cases:
            forms = [f for f in forms if any(fnmatchcase(cases.prefix + f.text, each) for each in self.cases)]
        if self.alternatives:
            forms = list(compress(forms, map(self._holds, repeat(cases.op), forms)))
        return CaseList(cases.op, cases.dtypes, forms)

    def _holds(self, op: str, form: Form) -> bool:
        traits = traits_of_form(op, form)
        for conditions in self.alternatives:
            for condition in conditions:
                if not condition.holds(traits):
                    break
            else:
                return True
        return False

    def expects(self, verdict: str, message: str) -> bool:
        in_message = not self.messages or any(text in message for text in self.messages)
        return in_message and verdict in (self.verdicts or (verdict,))


@cache
def _is_within(version: str, versions: SpecifierSet) -> bool:
    """A version that cannot be read is in no range, so that its failures show."""
    try:
        # Engines append build numbers and hashes.
        return versions.contains(Version(version.split("-")[0].split(" ")[0]).base_version, prereleases=True)
    except InvalidVersion:
        return False
