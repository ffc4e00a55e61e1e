"""The newer references, against each of ONNX's node cases that they can express."""

import re
import warnings
from collections import Counter

import numpy as np
import pytest

from opsweep_cases.case import Case, CaseError, require
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.operators import KINDS, OPERATORS
from opsweep_cases.parameters import REQUIRED, Dtype, Flag, Float, Integer
from opsweep_cases.validate import validated
from opsweep_references.operators import REFERENCES, evaluate
from support import ROOT

onnx = pytest.importorskip("onnx")

NEWER = [each for each in OPERATORS.values() if each.edition > FIRST_EDITION and len(each.onnx) == 1]
BY_NODE_TYPE = {each.onnx[0]: each for each in NEWER}
# Its answer comes from ONNX's evaluator, which counts the overhang. ONNX Runtime 1.32 gives ours.
WRONG_IN_ONNX = ["test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"]


def array_of(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def value_of(parameter, given):
    if isinstance(parameter, Dtype):
        return onnx.helper.tensor_dtype_to_np_dtype(given).name
    if isinstance(given, bytes):
        require(given.decode() in parameter.choices, "it has a choice that we lack")
        return given.decode()
    values = np.ravel(given).tolist()
    if isinstance(parameter, Integer | Flag):
        return int(values[0])
    return values[0] if isinstance(parameter, Float) else tuple(values)


def read_backward(node, opset, feeds, output):
    """The operator, inputs and params of a node. Raises CaseError if no id could spell it."""
    operator, schema = BY_NODE_TYPE[node.op_type], onnx.defs.get_schema(node.op_type, opset)
    parameters = {each.name: each for each in operator.parameters}
    given = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    if node.op_type == "Mod":
        operator = OPERATORS["fmod" if given.pop("fmod", 0) else "mod"]
    inputs, names = {}, iter(operator.inputs)
    for at, name in enumerate(node.input):
        if (formal := schema.inputs[min(at, len(schema.inputs) - 1)].name.lower()) in parameters:
            given |= {formal: feeds[name]} if name else {}
            inputs |= {formal: feeds[name]} if formal in operator.inputs else {}
        elif (own := next(names, None)) is None:
            raise CaseError("it has more inputs than we take")
        elif name:
            inputs[own] = feeds[name]
    if given.keys() - parameters.keys() or {each.dtype.name for each in inputs.values()} - {*DTYPES}:
        raise CaseError("it has an attribute or a dtype that we lack")
    values = {name: value_of(parameters[name], each) for name, each in given.items()}
    params = operator.params(**values, inputs=tuple(inputs), output=output, with_indices=len(node.output) - 1)
    if REQUIRED in params.values() or params.get("to", "bool") not in DTYPES:
        raise CaseError("it leaves out a parameter that we need")
    require(output < operator.output_count(params), "we do not judge this output")
    arrays = list(inputs.values())
    shapes, dtypes = tuple(each.shape for each in arrays), tuple(each.dtype.name for each in arrays)
    validated(Case("", operator.name, shapes, dtypes, params))
    return operator.name, arrays, params


@pytest.fixture(scope="module")
def outcomes():
    """For each case that can be expressed, by operator and name: whether each of its outputs is ours."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        tests = collect_testcases(None)
    found = {}
    for test in tests:
        graph, [(inputs, outputs), *_] = test.model.graph, test.data_sets
        if len(graph.node) != 1 or graph.node[0].op_type not in BY_NODE_TYPE or "_expanded" in test.name:
            continue
        if not all(each.type.HasField("tensor_type") for each in graph.input):
            continue
        feeds = {each.name: array_of(values) for each, values in zip(graph.input, inputs, strict=True)}
        for number, due in enumerate(map(array_of, outputs)):
            try:
                op, arrays, params = read_backward(
                    graph.node[0], test.model.opset_import[0].version, feeds, number
                )
            except CaseError:
                continue
            ours = evaluate(op, arrays, params)
            agrees = (ours.shape, ours.dtype) == (due.shape, due.dtype) and (
                REFERENCES[op].accepts(arrays, params, {}, due.ravel())
                or np.allclose(ours.astype(float), due.astype(float), test.rtol, test.atol, equal_nan=True)
            )
            found[op, test.name] = agrees and found.get((op, test.name), True)
    return found


def test_each_agrees(outcomes):
    assert [name for (_, name), agrees in outcomes.items() if not agrees] == WRONG_IN_ONNX
    assert {op for op, _ in outcomes} == {each.name for each in NEWER}


def test_the_docs_have_their_number(outcomes):
    counts = Counter(kind for kind, ops in KINDS.items() for op, _ in outcomes if op in ops)
    section = (ROOT / "docs/operators.md").read_text().partition("## How the references are checked")[2]
    assert {
        kind: int(count) for kind, count in re.findall(r"^\| `(\w+)` \| (\d+) \|", section, re.M)
    } == counts


@pytest.mark.parametrize(
    "operator", [each for each in OPERATORS.values() if each.opsets], ids=lambda op: op.name
)
def test_an_operators_opsets_reach_each_version_of_its_node(operator):
    def versions(opsets):
        node_type = operator.onnx[0]
        return {
            onnx.defs.get_schema(node_type, n).since_version for n in opsets if onnx.defs.has(node_type, n)
        }

    # Resize 10 does not say where its coordinates lie, and Clip 6 has its bounds as attributes.
    first = 11 if operator.name in ("resize", "clip") else 9
    assert versions([*operator.opsets, 18]) == versions(range(first, 23))
