"""Says a trigger in a sentence, with its counts."""

from collections.abc import Sequence

from opsweep.findings.grouping.clauses import OneOf
from opsweep.findings.grouping.fitted_clauses import ClauseFitter
from opsweep.findings.grouping.trigger import Trigger
from opsweep_cases.conditions import Condition
from opsweep_cases.operators import DATA_KINDS, OPERATORS
from opsweep_cases.traits.names import FLAGS, NUMBERS, WORDS

_MAX_LISTED = 7


def _listed(words: Sequence[str], joiner: str = "and") -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def _phrase(condition: Condition, operands: Sequence[str]) -> str:
    name, relation, value = condition
    if name in FLAGS:
        text = FLAGS[name][relation == "not"]
    elif name.endswith("_elements") and (relation, value) == ("=", 1):
        text = NUMBERS[name].removesuffix("'s size") + " has one element"
    else:
        bound = {"=": "", "<=": "at most ", ">=": "at least "}[relation]
        text = f"{NUMBERS.get(name) or WORDS[name]} is {bound}{value}"
    return text.format(**dict(zip("abc", operands, strict=True)))


def sentence(trigger: Trigger, fitter: ClauseFitter, failing: int, backend_passes: int) -> str:
    ops = trigger.scope["op"]
    passes = fitter.passes_of(ops)
    operands = OPERATORS[ops[0]].operand_phrases if len(ops) == 1 else "abc"
    text = (
        _listed(ops) if len(ops) <= _MAX_LISTED else f"{', '.join(ops[:3])} and {len(ops) - 3} more operators"
    )
    if dtypes := trigger.scope.get("dtype"):
        judged = fitter.population.values("dtype", passes.rows_of(passes.meeting(OneOf("op", ops))))
        spared = [dtype for dtype in judged if dtype not in dtypes]
        is_most = len(dtypes) > _MAX_LISTED and spared
        text += f" in every dtype but {_listed(spared)}" if is_most else f" in {_listed(dtypes)}"
    if "data" in trigger.scope:
        text += f", on {_listed([DATA_KINDS[kind] for kind in trigger.scope['data']], 'or')}"
    if all(trigger.alternatives):
        clauses = [
            _listed([_phrase(each, operands) for each in conditions]) for conditions in trigger.alternatives
        ]
        text += ", when " + ", or when ".join(clauses)

    inside = trigger.within(passes).bit_count()
    same_ops = passes.meeting(OneOf("op", ops)).bit_count()
    others = same_ops - inside or backend_passes - inside
    text += f": {failing:,} of {failing + inside:,} such cases fail"
    return text + (f", and none of {others:,} others" if others else "")
