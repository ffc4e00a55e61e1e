"""Says a trigger in a sentence, with its counts."""

from collections import Counter
from collections.abc import Sequence

from opsweep.findings.grouping.clauses import OneOf
from opsweep.findings.grouping.fitted_clauses import ClauseFitter
from opsweep.findings.grouping.trigger import Trigger
from opsweep.results.format import Example, Failure
from opsweep.text import counted
from opsweep_cases.conditions import Condition
from opsweep_cases.graphs.formula import formula_of
from opsweep_cases.graphs.traits import having, is_about_a_node
from opsweep_cases.operators import DATA_KINDS, OPERATORS
from opsweep_cases.parse import parse_case
from opsweep_cases.traits.names import FLAGS, NUMBERS, WORDS

_MAX_LISTED, _MAX_KINDS_OF_DATA = 7, 2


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


def _with_equal_bounds_joined(conditions: Sequence[Condition]) -> list[Condition]:
    def is_exact(each: Condition) -> bool:
        return all(each._replace(relation=bound) in conditions for bound in ("<=", ">="))

    return list(dict.fromkeys(each._replace(relation="=") if is_exact(each) else each for each in conditions))


def phrases(conditions: Sequence[Condition], operands: Sequence[str]) -> list[str]:
    conditions = _with_equal_bounds_joined(conditions)
    nodes = [each for each in conditions if each.relation == "is" and is_about_a_node(each.trait)]
    names = [each.trait.removeprefix(having("")) for each in nodes]
    others = [_phrase(each, operands) for each in conditions if each not in nodes]
    return [f"it has {' + '.join(names)}"] * bool(nodes) + others


def _kinds_of_data(kinds: Sequence[str]) -> str:
    if len(kinds) > _MAX_KINDS_OF_DATA and "ordinary" not in kinds:
        return "unusual values"
    return _listed([DATA_KINDS[kind] for kind in kinds], "or") if kinds else ""


def sentence(
    trigger: Trigger, fitter: ClauseFitter, failing: int, backend_passes: int, example: Example
) -> str:
    ops, values = trigger.scope["op"], example.get("operands", ())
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
    data = _kinds_of_data(trigger.scope.get("data", ()))
    text += f", on {data}" * bool(data and not values)
    if values or all(trigger.alternatives):
        clauses = [_listed([*values, *phrases(conditions, operands)]) for conditions in trigger.alternatives]
        text += ", when " + ", or when ".join(clauses)
    # Traits cannot say which node feeds which, or what a constant holds.
    if OPERATORS[example["smallest"]["op"]].has_nodes:
        text += f", as in {formula_of(parse_case(example['smallest']['case']))}"

    inside = trigger.within(passes).bit_count()
    same_ops = passes.meeting(OneOf("op", ops)).bit_count()
    others = same_ops - inside or backend_passes - inside
    # The sweep's cases are counted by their kind of data, since not all of them hold those values.
    cases = f"cases on {data or 'any data'}" if values else "such cases"
    text += f": {example['call']}. " if "call" in example else ": "
    text += f"{failing:,} of {failing + inside:,} {cases} fail"
    return text + (f", and none of {counted(others, 'other')}" if others else "")


def graphs_with_its_node(verdict: str, failures: Sequence[Failure]) -> str:
    """An ending for the sentence. What follows a node that fails may fail in another way."""
    verdicts = Counter(each["verdict"] for each in failures if "node" in each)
    others = [f"{count:,} with {name}" for name, count in verdicts.most_common() if name != verdict]
    text = f". It also fails {counted(verdicts.total(), 'graph')} with such a node" * bool(verdicts)
    return text + (f", {_listed(others)}" if others else "")
