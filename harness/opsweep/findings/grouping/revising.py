"""Corrects a learnt trigger by the cases that were run to test it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain

from opsweep.findings.diagnosis.experiments import Tried
from opsweep.findings.grouping.clauses import OneOf, Test, mirrored
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause, plainness, tightest
from opsweep.findings.grouping.trigger import Trigger, fields_of
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.traits.general import SHAPE_FLAGS
from opsweep_cases.traits.of_cases import traits_of

_MAX_ADDED, _MAX_CONDITIONS = 3, 5
# Where this share of a trigger's cases fail, it needs no more conditions.
COMPLETE = 0.9
# Where this share fail, a pass among them may be luck, and a failure beside them another fault.
NEARLY_ALL = 0.8
_LEAST_GAIN = 0.08  # in the failing share, as a part of it
_EXACT = (("=", 0), ("=", 1))


def failing_share(
    fitter: ClauseFitter, fit: FittedClause, trigger: Trigger, tested: Sequence[Case] = ()
) -> float:
    """`tested` are more passes. After a narrow sweep, only they may show that a trigger is too wide."""
    passes = trigger.within(fitter.passes_of(fit.ops)).bit_count() + sum(map(trigger.covers, tested))
    return len(fit.rows) / (len(fit.rows) + passes)


def revised(
    fitter: ClauseFitter, fit: FittedClause, learnt: Trigger, smallest: Case, tried: Tried
) -> Trigger:
    """It covers the failing cases, and gains the conditions that set passing ones apart from them."""
    failing = [smallest, *tried.failing]
    trigger = reduce(Trigger.widened_to, failing, learnt)
    if smallest.literals and "ordinary" not in fit.scope["data"] and "data" not in trigger.scope:
        trigger = trigger.narrowed_by(
            OneOf("data", tuple(dict.fromkeys((*fit.scope["data"], *(each.data for each in failing)))))
        )
    # A case that differs in its values alone says nothing of the rest.
    passing = [each for each in tried.passing if not _differs_in_values(smallest, each)]
    tests = list(_shared_tests(fitter, fit, failing))
    for _ in range(_MAX_ADDED):
        inside = list(filter(trigger.covers, passing))
        share = failing_share(fitter, fit, trigger, inside)
        if not inside or share >= COMPLETE or max(map(len, trigger.alternatives)) >= _MAX_CONDITIONS:
            break
        worth = {}
        for test in tests:
            narrower = trigger.narrowed_by(test)
            if not all(map(narrower.covers, inside)):
                worth[test] = (failing_share(fitter, fit, narrower, inside) / share - 1) * plainness(
                    test
                ) ** 4
        # Any is better than none, if a changed case has passed and the trigger does not say why.
        if max(worth.values(), default=0) <= _LEAST_GAIN * (len(inside) < len(passing)):
            break
        trigger = trigger.narrowed_by(max(worth, key=worth.__getitem__))
    return _without_idle_fields(fitter, fit, trigger, tried)


def without_guesses(trigger: Trigger, tried: Tried) -> Trigger:
    """The sweep has few graphs of a pattern, so their sizes and all that they lack are shared by chance."""
    return _without_unshown(trigger, tried, filter(_is_a_size_or_a_lack, chain(*trigger.alternatives)))


def without_new_guesses(trigger: Trigger, tried: Tried, known: Collection[Condition]) -> Trigger:
    """For one that was learnt again after its tests, from other failures. Their shapes may be chance."""
    new = (each for each in chain(*trigger.alternatives) if not {each, mirrored(each)} & {*known})
    guesses = (each for each in new if _is_a_size_or_a_lack(each) or each.trait in SHAPE_FLAGS)
    return _without_unshown(trigger, tried, guesses)


def _is_a_size_or_a_lack(condition: Condition) -> bool:
    return condition.relation == "not" or isinstance(condition.value, int)


def _without_unshown(trigger: Trigger, tried: Tried, guesses: Iterable[Condition]) -> Trigger:
    """A guess stays only if a case that breaks just that one has passed."""
    shown = {unmet[0] for case in tried.passing if len(unmet := trigger.unmet(case)) == 1}
    return reduce(Trigger.without, (each for each in guesses if not {each, mirrored(each)} & shown), trigger)


def _differs_in_values(one: Case, other: Case) -> bool:
    return (one.dtypes, one.shapes, one.params, one.variant) == (
        other.dtypes,
        other.shapes,
        other.params,
        other.variant,
    )


def _shared_tests(fitter: ClauseFitter, fit: FittedClause, failing: list[Case]) -> Iterator[Test]:
    """Those that all failures meet. Most exact sizes would only describe the few that ran."""
    own = [fields_of(each)["dtype"] for each in failing]
    yield OneOf("dtype", tuple(dict.fromkeys((*fit.scope["dtype"], *own))))
    traits = list(map(traits_of, failing))
    shared = (
        each for each in fit.shared[0] if fitter.is_meaningful(each, fit.ops) and all(map(each.holds, traits))
    )
    yield from tightest(
        each for each in shared if isinstance(each.value, str) or each.relation == ">=" or each[1:] in _EXACT
    )


def _without_idle_fields(fitter: ClauseFitter, fit: FittedClause, trigger: Trigger, tried: Tried) -> Trigger:
    """A list of dtypes or kinds of data may have grown until it leaves no passing case out."""
    scope = dict(trigger.scope)
    if "dtype" in scope:
        scope["dtype"] = tuple(sorted(scope["dtype"], key=list(DTYPES).index))
    for field in ("dtype", "data"):
        narrow = Trigger(scope, trigger.alternatives)
        wide = Trigger({name: words for name, words in scope.items() if name != field}, trigger.alternatives)
        is_idle = failing_share(fitter, fit, wide) == failing_share(fitter, fit, narrow)
        if is_idle and all(wide.covers(each) == narrow.covers(each) for each in tried.passing):
            scope = wide.scope
    return Trigger(scope, trigger.alternatives)
