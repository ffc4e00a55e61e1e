"""Outside a few files, no code goes by an operator's name, its number of inputs or its parameters' keys."""

import ast
from fnmatch import fnmatch

import pytest

from opsweep_cases.operators import OPERATORS, OPS
from opsweep_cases.slices import WHOLE, slice_params
from support import ROOT

MAY_SWITCH = [
    # Definitions and references, with the helpers for slices, windows and indices.
    *("cases/opsweep_cases/operators/*", "references/opsweep_references/operators/*"),
    *("cases/opsweep_cases/slices.py", "cases/opsweep_cases/traits/of_slices.py"),
    *("cases/opsweep_cases/windows.py", "references/opsweep_references/windows.py"),
    *("cases/opsweep_cases/indices.py", "references/opsweep_references/indexing.py"),
    *("cases/opsweep_cases/graphs/*", "references/opsweep_references/graphs/*"),
    "cases/opsweep_cases/families/graphs/*",
    "references/opsweep_references/unsettled.py",
    # The families for one operator, and their names.
    *(
        f"cases/opsweep_cases/families/{name}.py"
        for name in ("arithmetic_add", "chains", "prelu", "slice_*", "__init__")
    ),
    # The kernels, and the code that launches them.
    *(f"harness/opsweep/backends/device/{name}.py" for name in ("planner", "launches")),
    *("harness/opsweep/backends/opencl/kernels.py", "harness/opsweep/backends/cuda/source.py"),
    "harness/opsweep/selfcheck/faults/*",
    # Each engine's table.
    *(
        f"harness/opsweep/backends/engines/{name}_lowering.py"
        for name in ("jax", "litert", "ncnn", "openvino", "torch")
    ),
    "harness/opsweep/backends/cuda/ufuncs.py",
    "harness/opsweep/backends/array_*.py",
    *(
        f"harness/opsweep/backends/engines/*_{kind}.py"
        for kind in (
            "windows",
            "indexing",
            "quantizing",
            "movement",
            "layers",
            "functions",
            "checks",
            "slices",
        )
    ),
]
KEYS = {each.name for operator in OPERATORS.values() for each in operator.parameters}
KEYS |= {"steps", *slice_params([WHOLE])}
# The other names are everyday words too, and count only beside something called `op`.
TELLING_OPS = {*OPS} - {"shape", "range", "tile", "not", "and", "or"}


def texts_in(node):
    items = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
    return {item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)}


def is_called(node, *names):
    return getattr(node, "attr", getattr(node, "id", "")) in names


def counts_inputs(node):
    is_length = isinstance(node, ast.Call) and is_called(node.func, "len")
    return is_length and is_called(node.args[0], "shapes", "inputs", "dtypes", "operands")


def is_switch(node):
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        texts = set().union(*map(texts_in, sides))
        has_number = any(isinstance(side, ast.Constant) for side in sides)
        has_params = any(is_called(side, "params") for side in sides)
        names = {*OPS} if any(is_called(side, "op") for side in sides) else TELLING_OPS
        return (
            texts & names or (has_params and texts & KEYS) or (has_number and any(map(counts_inputs, sides)))
        )
    if isinstance(node, ast.Subscript):
        is_last_dtype = is_called(node.value, "dtypes") and ast.unparse(node.slice) == "-1"
        return is_last_dtype or (is_called(node.value, "params") and texts_in(node.slice) & KEYS)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if is_called(node.func.value, "params"):
            return node.func.attr == "get" and texts_in(node.args[0]) & KEYS
        return is_called(node.func.value, "op") and node.func.attr in ("startswith", "endswith")
    if isinstance(node, ast.Dict):
        return set().union(*map(texts_in, node.keys)) & TELLING_OPS
    return isinstance(node, ast.MatchValue) and texts_in(node.value) & {*OPS}


def switches_in(source):
    return [ast.unparse(node)[:80] for node in ast.walk(ast.parse(source)) if is_switch(node)]


@pytest.mark.parametrize(
    "source",
    [
        "case.op == 'add'",
        "case.op == 'range'",
        "op not in ('where', 'prelu')",
        "case.op.startswith('bit')",
        "{'chain': 1}.get(op)",
        "len(case.shapes) > 1",
        "case.dtypes[-1]",
        "'begin' in params",
        "case.params['scale']",
        "case.params.get('steps', ())",
        "match op:\n case 'add': pass",
    ],
)
def test_the_search_knows_a_switch(source):
    assert switches_in(source)


def test_nothing_else_switches():
    found = {}
    for root in ("cases", "references", "harness"):
        for path in (ROOT / root).rglob("*.py"):
            name = path.relative_to(ROOT).as_posix()
            if not any(fnmatch(name, pattern) for pattern in MAY_SWITCH):
                found[name] = switches_in(path.read_text())
    assert len(found) > 200
    assert {name: switches for name, switches in found.items() if switches} == {}
