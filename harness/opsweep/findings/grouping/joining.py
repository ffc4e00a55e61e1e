"""Decides whether two sets of failures have one cause.

They do if one trigger explains both about as tightly as each has its own, and they have more in common
than two unrelated faults would have by chance.
"""

from collections import Counter
from dataclasses import dataclass

from opsweep.findings.diagnosis.diagnosing import diagnose_some
from opsweep.findings.diagnosis.evidence import Diagnosis
from opsweep.findings.grouping.clauses import Cases, OneOf
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause
from opsweep.findings.grouping.revising import NEARLY_ALL
from opsweep.findings.grouping.splitting import FLOAT_CLASS, type_class
from opsweep.findings.probe import Probe
from opsweep.judging.error_kinds import GROSS
from opsweep.judging.symptoms import Symptom
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import OPERATORS
from opsweep_cases.traits.general import SHAPE_FLAGS

# In nats, how much worse one trigger may explain two causes, for each failure of the smaller one.
_LOSS = 1.0
_LOSS_IN_ONE_KERNEL = 1.5
# Two faults seldom share a trigger that picks out less than this share of their operators' cases.
_RARE = 1 / 3
_VERY_RARE = 1 / 10
# Of the cases that meet a trigger, the share that fail; and how much of it a join must keep.
_SHARP, _BLUNT, _SHARE_KEPT = 0.8, 0.15, 0.4
# For each failure. Some engines have one message for every fallback, so it says less than an error's.
_FEW_PASSES, _FEW_PASSES_BESIDE_FALLBACKS = 0.5, 0.1
_FEW_ERRORS = 3
_WRONG_OUTPUTS = {"wrong-value", "wrong-shape"}
_OF_SPECIAL_VALUES = ("special", "nan")


@dataclass(frozen=True, eq=False)
class Cause:
    fit: FittedClause
    symptoms: Counter[Symptom]
    core: Array  # the rows of its first and largest part
    rule: str | None = None  # the known-failure rule that covers it

    @property
    def rows(self) -> Array:
        return self.fit.rows

    @property
    def symptom(self) -> Symptom:
        """The commonest. Only a rule can hold a crash beside other failures, and then it shows."""
        return max(self.symptoms, key=lambda each: (each.verdict == "crash", self.symptoms[each]))

    @property
    def is_a_rare_error(self) -> bool:
        """Words that so few cases gave may come of the state of the heap."""
        return self.symptom.verdict == "error" and len(self.rows) <= _FEW_ERRORS


def _own_kind(op: str) -> str:
    return OPERATORS[op].kind


def kind_of(op: str) -> str:
    """Operators that broadcast do so with the same code, whatever they compute."""
    return "broadcasting" if OPERATORS[op].has_shape_map else _own_kind(op)


def _is_sharp(fit: FittedClause) -> bool:
    return len(fit.rows) >= max(_SHARP * fit.covered, 3)


def _share_only_sizes(one: FittedClause, other: FittedClause, joint: FittedClause) -> bool:
    """Each has a sharp trigger that names more than sizes, which may just be those of their family."""

    def names_more(fit: FittedClause) -> bool:
        return any(each.relation == "is" and each.trait not in SHAPE_FLAGS for each in fit.conditions)

    are_told = all(_is_sharp(each) and names_more(each) for each in (one, other))
    return are_told and not (_is_sharp(joint) or names_more(joint))


class _Pair:
    def __init__(self, larger: Cause, smaller: Cause) -> None:
        self.larger, self.smaller = larger, smaller
        ours, theirs = larger.fit.scope, smaller.fit.scope
        self.same_symptom = 3 * smaller.symptoms[larger.symptom] >= smaller.symptoms.total()
        self.same_verdict = larger.symptom.verdict == smaller.symptom.verdict
        self.are_wrong_outputs = {larger.symptom.verdict, smaller.symptom.verdict} <= _WRONG_OUTPUTS
        self.share_code = bool({*map(kind_of, ours["op"])} & {*map(kind_of, theirs["op"])})
        self.same_kind = bool({*map(_own_kind, ours["op"])} & {*map(_own_kind, theirs["op"])})
        self.same_op, self.same_data = (bool({*ours[field]} & {*theirs[field]}) for field in ("op", "data"))
        classes = [set(map(type_class, scope["dtype"])) for scope in (ours, theirs)]
        self.same_type = bool(classes[0] & classes[1])
        self.are_integers = FLOAT_CLASS not in classes[0] | classes[1]
        is_rounding = "rounding" in (larger.symptom.detail, smaller.symptom.detail)
        self.is_rounding_of_another_dtype = is_rounding and not {*ours["dtype"]} & {*theirs["dtype"]}
        self.adds_no_values = all({*theirs[field]} <= {*ours[field]} for field in ("dtype", "data"))


class Joiner:
    def __init__(self, fitter: ClauseFitter, probe: Probe) -> None:
        self._fitter, self._probe = fitter, probe
        self._diagnoses: dict[int, Diagnosis | None] = {}
        self._apart: set[tuple[Cause, Cause]] = set()
        self.widespread: set[Symptom] = set()  # those that most operators show

    def joint(self, larger: Cause, smaller: Cause, *, across_types: bool) -> FittedClause | None:
        """The clause that fits both, if they are one cause."""
        pair = _Pair(larger, smaller)
        # A misread can give wrong values and wrong shapes, but one kind of value for like data.
        could_differ = pair.same_op and pair.same_data and (pair.same_type or not pair.same_verdict)
        could_differ &= pair.are_wrong_outputs and not pair.is_rounding_of_another_dtype
        if not ((pair.same_symptom or could_differ) and (pair.same_type or across_types)):
            return None
        if (larger, smaller) not in self._apart:
            joint = self._fitter.joint(larger.fit, smaller.fit)
            if self._is_tight(pair, joint) and self._is_linked(pair, joint):
                return joint
            self._apart.add((larger, smaller))
        return None

    def _is_tight(self, pair: _Pair, joint: FittedClause) -> bool:
        one, other, symptom = pair.larger.fit, pair.smaller.fit, pair.larger.symptom
        # A sharp trigger of a gross fault is no luck, and one under which few cases fail is not its own.
        is_blunt = len(joint.rows) < _BLUNT * joint.covered and symptom.detail == GROSS
        if is_blunt and (_is_sharp(one) or _is_sharp(other)):
            return False
        if symptom.detail == GROSS and _share_only_sizes(one, other, joint):
            return False
        # No luck hides a wrong dtype, so a trigger that lets in more passes is not theirs.
        if symptom.verdict == "wrong-dtype" and not pair.same_op and joint.passes > one.passes + other.passes:
            return False
        loss = (joint.cost - one.cost - other.cost) / len(other.rows)
        # The smaller one may be the fringe of the larger, with a trigger that takes in both already.
        # But a lone failure's is wide for want of evidence, which is no reason to give up a condition.
        is_fringe = joint.passes <= 1.5 * other.passes and (len(other.rows) > 1 or not one.conditions)
        # Where values play no part, a trigger under which few cases fail is one that fits two causes.
        if symptom.verdict != "wrong-value":
            is_fringe &= len(joint.rows) / joint.covered >= _SHARE_KEPT * len(one.rows) / one.covered
        if not pair.same_symptom:
            return loss <= _LOSS or (is_fringe and pair.same_verdict and bool(joint.conditions))
        if not (pair.same_op and (pair.same_type or pair.are_integers)):
            return loss <= _LOSS or (pair.adds_no_values and symptom.is_telling)
        # Where traits cannot spell a fault's true trigger, the learner has cut it into fragments.
        return (
            loss <= _LOSS_IN_ONE_KERNEL
            or (pair.adds_no_values and not symptom.is_vague)
            or is_fringe
            or (joint.passes <= 2 * len(joint.rows) and self._share(joint) < _VERY_RARE)
        )

    def _is_linked(self, pair: _Pair, joint: FittedClause) -> bool:
        symptom = pair.larger.symptom
        # Wrong values on nearly every shape do not come from the code that broadcasts.
        share_code = pair.share_code and (
            pair.same_kind or symptom.detail != GROSS or self._share(joint) <= NEARLY_ALL
        )
        # Each operator has its own special cases, and each kind of operator its own code.
        if not pair.same_op and (symptom.detail in _OF_SPECIAL_VALUES or not share_code):
            few = _FEW_PASSES_BESIDE_FALLBACKS if symptom.verdict == "fallback" else _FEW_PASSES
            is_sharp = joint.passes <= few * len(joint.rows)
            is_one_message = symptom.is_telling and symptom.verdict != "wrong-value"
            return (is_one_message and is_sharp) or self._have_one_diagnosis(pair)
        if (pair.same_symptom and pair.same_op and pair.same_type) or self._share(joint) < _RARE:
            return True
        if not pair.same_symptom:
            one, other = pair.larger.fit, pair.smaller.fit
            return pair.same_verdict and (self._lies_in(other, one) or self._lies_in(one, other))
        # They share a symptom and no condition to speak of.
        diagnoses = [self._diagnosis(pair.larger), self._diagnosis(pair.smaller)]
        if len({"place" if each.is_about_place else each.kind for each in diagnoses if each}) > 1:
            return False
        proofs = sum(each.about == "arithmetic" for each in diagnoses if each)
        if proofs == 2:
            return True
        if not pair.same_type:
            return not proofs and (not symptom.is_vague or (pair.same_op and pair.are_integers))
        has_own_dtypes = symptom.detail != "special" and self._share(joint, with_dtype=True) < _RARE
        return has_own_dtypes or not symptom.is_vague or symptom in self.widespread

    def _have_one_diagnosis(self, pair: _Pair) -> bool:
        one = self._diagnosis(pair.larger)
        other = one and one.about == "arithmetic" and self._diagnosis(pair.smaller)
        return bool(one and other and one.kind == other.kind)

    def _lies_in(self, inner: FittedClause, outer: FittedClause) -> bool:
        cases = Cases(self._fitter.population, inner.rows)
        return 2 * outer.within(cases).bit_count() > len(inner.rows)

    def _diagnosis(self, cause: Cause) -> Diagnosis | None:
        if (key := int(cause.core[0])) not in self._diagnoses and cause.symptom.verdict == "wrong-value":
            self._diagnoses[key] = diagnose_some(self._fitter.population, cause.core, self._probe)
        return self._diagnoses.get(key)

    def _share(self, fit: FittedClause, *, with_dtype: bool = False) -> float:
        """Of the cases in its scope, those that meet its conditions, and its dtypes if these count."""
        fields = ("op", "data") if with_dtype else ("op", "dtype", "data")
        scope = [test for test in fit.clause if isinstance(test, OneOf) and test.field in fields]
        everything = (self._fitter.passes_of(fit.ops), self._fitter.all_failures)
        inside = sum(fit.within(cases).bit_count() for cases in everything)
        return inside / sum(cases.meeting_all(scope).bit_count() for cases in everything)
