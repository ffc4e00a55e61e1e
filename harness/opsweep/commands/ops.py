"""`opsweep ops`: the operators by kind."""

from collections import Counter

from opsweep.backend import BadOption, choose
from opsweep.commands import Parser, UsageError
from opsweep_cases.definition import Operator
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import KINDS, OP_NAMES, OPERATORS, OPS, ops_named
from opsweep_cases.parameters import REQUIRED

# Listing the full depth takes a while.
_DEPTHS = ("quick", "standard")


def _parameters(operator: Operator) -> str:
    return " ".join(
        each.name
        if each.default is REQUIRED or each.default is None
        else f"{each.name}={each.spell(each.default)}"
        for each in operator.parameters
    )


def _counts(depth: str, ops: tuple[str, ...]) -> Counter[str]:
    counts = Counter[str]()
    for group in plan_groups(Selection(depth, ops)):
        counts[group.op] += len(group.configurations)
    return counts


def main(arguments: list[str]) -> int:
    parser = Parser(prog="opsweep ops", description="List the operators, with their parameters and defaults.")
    parser.add_argument("names", nargs="*", metavar="OP", help="only this operator, or this kind of them")
    try:
        names = [choose("operator", name, OP_NAMES) for name in parser.parse_args(arguments).names]
    except BadOption as error:
        raise UsageError(str(error)) from None
    chosen = ops_named(names or KINDS)
    counts, width = [_counts(depth, chosen) for depth in _DEPTHS], max(map(len, OPS)) + 2
    print(f"{'':<{width}}", *(f"{depth:>9}" for depth in _DEPTHS), " parameters")
    for kind, ops in KINDS.items():
        if own := [op for op in ops if op in chosen]:
            print(kind)
        for op in own:
            numbers = " ".join(f"{each[op]:>9,}" for each in counts)
            print(f"{'  ' + op:<{width}} {numbers}  {_parameters(OPERATORS[op])}".rstrip())
    return 0
