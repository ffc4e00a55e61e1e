"""A graph's id, and what its composed bound accepts and refuses."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from opsweep.backends.array_library import NumPy
from opsweep.judging.batch import Batch
from opsweep_cases.case import CaseError
from opsweep_cases.case_set import spread
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.families.graphs.steps import tried
from opsweep_cases.graphs.links import links_of
from opsweep_cases.graphs.nodes import node_operators
from opsweep_cases.graphs.tensors import Tensor, graph_case, node
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import OPERATORS, run_steps
from opsweep_cases.parse import parse_case
from opsweep_cases.simpler import simpler_cases
from opsweep_cases.validate import validated
from opsweep_references import ulp
from opsweep_references.conventions import for_graphs
from opsweep_references.operators import REFERENCES, evaluate


@cache
def listed(depth):
    return [case for group in plan_groups(Selection(depth, ("graph",))) for case in group.cases()]


@cache
def judged(case):
    batch = Batch([parse_case(case) if isinstance(case, str) else case], 0, {})
    return batch.inputs.of(0), batch.expected(0)


def accepts(case, compute):
    inputs, expected = judged(case)
    with np.errstate(all="ignore"):
        return not expected.wrong(np.ravel(compute(*inputs)).astype(expected.nominal.dtype)).size


def test_an_id_gives_nodes_that_a_backend_can_follow():
    case = parse_case("graph/float32/2x3,2/t0=transpose:x0:perm=1,0/y=matmul:t0,x1/t1=relu:y/also=t0")
    assert [tuple(each.values()) for each in case.params["nodes"]] == [
        ("t0", "transpose", ("x0",), {"perm": (1, 0)}),
        ("y", "matmul", ("t0", "x1"), {}),
        ("t1", "relu", ("y",), {}),
    ]
    assert case.params["outputs"] == ("y", "t0", "t1")
    inputs = [np.arange(6, dtype=np.float32).reshape(2, 3), np.array([1, -1], np.float32)]
    assert evaluate("graph", inputs, case.params).tolist() == [-3, -3, -3]


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        ("graph/F32/3/T7=Neg:X0/Y=Relu:T7", "graph/float32/3/t0=neg:x0/y=relu:t0"),
        ("graph/float32/3/t0=neg:x0/y=softmax:t0:axis=-1/also=y", "graph/float32/3/t0=neg:x0/y=softmax:t0"),
        ("graph/int8/4x3/t0=strided_slice:x0:1:3:1+end,0:1:1+shrink/y=neg:t0", None),
        ("graph/uint8/3,3/y=pixelwise_mul:x0,x1:scale=1:255:overflow=wrap:rounding=nearest_up", None),
        ("graph/float32,int64/3,2/t0=gather:x0,x1/y=cast:t0:to=int8", None),
    ],
)
def test_ids_as_people_type_them(typed, spelt):
    assert parse_case(typed).id == (spelt or typed)


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        ("float32/3/t0=neg:x0", "needs a node named y"),
        ("float32/3/neg:x0", "each node of a graph has a name"),
        ("float32/3/y=neg", "operator:inputs"),
        ("float32/3/y=rleu:x0", "unknown operator 'rleu'; did you mean 'graph/float32/3/y=relu:x0'"),
        ("float32/3/y=chain:x0", "unknown operator 'chain'"),
        ("float32/3/y=neg:t0/t0=neg:x0", "y reads 't0', which is neither"),
        ("float32/3/y=neg:y", "y reads 'y'"),
        ("float32/3/y=neg:x1", "no shape for x1"),
        ("float32/3,3/y=neg:x0", "no node reads x1"),
        ("float32/3/y=add:x0", "add takes 2 inputs, not 1"),
        ("float32/3,4/y=add:x0,x1", "broadcast"),
        ("float32,int32/3,3/y=add:x0,x1", "add does not take float32,int32"),
        ("float32,int32/3/y=neg:x0", "2 dtypes for 1 shapes"),
        ("float32/3/y=neg:x0:axis=1", "neg has no parameters"),
        ("float32/3/y=softmax:x0:axes=0", "unknown parameter 'axes'"),
        ("float32/3/y=neg:x0/also=x0", "also names the nodes"),
        ("int32/3/t0=neg:x0/y=div:x0,t0", "div needs an input of its own"),
        ("int32/3,1/y=div:x0,x1/values1=0", "division by 0"),
        ("float32,int64/3,1/y=gather:x0,x1/values1=3", "3"),
        ("float32/3/t0=softmax:x0:axis=0:opset=9/y=softmax:t0:opset=11", "different opsets"),
        ("float32/65536x1,1x65536/t0=add:x0,x1/y=reduce_sum:t0", "past the limit"),
        ("float32/2x3,3/y=add:x0,x1/constants=1/after=3x3,1", "a constant has one shape"),
        ("float32/3/" + "".join(f"t{n}=neg:x0/" for n in range(12)) + "y=neg:x0", "at most 12 nodes"),
    ],
)
def test_a_bad_id_names_its_cause(tail, cause):
    with pytest.raises(CaseError) as error:
        parse_case(f"graph/{tail}")
    assert cause in str(error.value)


def test_there_are_enough_and_each_depth_holds_the_one_below():
    quick, standard = ({case.id for case in listed(depth)} for depth in ("quick", "standard"))
    assert len(quick) >= 2000
    assert len(standard) >= 60_000
    assert quick <= standard
    kinds = {each.kind for each in node_operators().values()}
    pairs = {
        (OPERATORS[a].kind, OPERATORS[b].kind) for case in listed("quick") for a, b, *_ in links_of(case)
    }
    assert set(product(kinds, kinds)) <= pairs


@pytest.mark.parametrize("op", node_operators())
def test_any_operator_can_follow_a_step_that_is_not_exact(op):
    cases = []
    for dtype, shape in product(
        ("float32", "int32", "bool", "int8", "uint8", "int16"), ((2, 4, 2, 2), (3, 3), ())
    ):
        x = Tensor(shape, "float32")
        scaled = node(
            "mul", node("sigmoid", x), x.constant((), 1 + 7 * (op == "acosh" or dtype != "float32"))
        )
        try:
            cases.append(validated(graph_case(tried(node("cast", scaled, to=dtype), op))))
        except CaseError:
            continue
    typed = {
        "range": "graph/int32/scalar,scalar,scalar/t0=range:x0,x1,x2:start=1:limit=9:delta=2/y=neg:t0",
        "strided_slice": "graph/float32/9/t0=exp:x0/y=strided_slice:t0:7:1:-2",
        "one_hot": "graph/int64,float32/5,2/t0=exp:x1/y=one_hot:x0,t0:depth=3",
        "quantized_prelu": "graph/uint8/5,5/t0=abs:x0/y=quantized_prelu:t0,x1:x_scale=1:x_offset=100"
        ":slope_scale=1:2:slope_offset=128:out_scale=32:out_offset=128",
        "laplacian_reconstruct": "graph/int16/2x2,2x2/t0=neg:x0/y=laplacian_reconstruct:t0,x1",
    }
    for case in cases or [parse_case(typed[op])]:
        assert accepts(case, lambda *inputs, case=case: NumPy().run(case, inputs)), case.id


def sample():
    return spread(listed("quick"), 700, "graphs")


def test_a_wider_middle_type_is_accepted():
    def widened(step, operands):
        wide = [each.astype(np.float64) if each.dtype.name in FLOATS else each for each in operands]
        params = {**step.params, "to": "float64"} if step.params.get("to") in FLOATS else step.params
        return evaluate(step.op, wide, params)

    for case in sample():
        assert accepts(case, lambda *inputs, case=case: run_steps(case, inputs, widened)), case.id


def test_every_node_may_err_as_far_as_its_own_bound_allows():
    random = np.random.default_rng(0)

    def at_its_bounds(step, operands):
        expected = REFERENCES[step.op].expect(operands, step.params, {})
        shape = REFERENCES[step.op].output_shape(step.shapes, step.params, {})
        low, high = [*expected.intervals(), (expected.nominal,) * 2][0]
        return np.where(random.random(expected.size) < 0.5, low, high).reshape(shape)

    for case in sample():
        assert accepts(case, lambda *inputs, case=case: run_steps(case, inputs, at_its_bounds)), case.id


def test_no_graph_accepts_anything_and_few_are_loose():
    loose = 0
    for case in listed("quick"):
        _, expected = judged(case)
        if ulp.is_float(expected.nominal.dtype):
            low, high = (end.astype(float) for end in expected.intervals()[0])
            assert np.isfinite(high - low).any(), case.id
            scale = np.abs(np.nan_to_num(expected.nominal.astype(float), posinf=0, neginf=0)).mean()
            loose += np.median(high - low) > (1e-3 * scale + 1e-30) and "float16" not in case.id
    assert loose < len(listed("quick")) / 100


REWRITES = {
    "graph/float32/9x99,99,99/t0=add:x0,x1/y=add:t0,x2": lambda x, a, b: x + (a + b),
    "graph/float16/9x99,99,99/t0=add:x0,x1/y=mul:t0,x2": lambda x, a, b: x * b + a * b,
    "graph/float32/9x99,99,99/t0=div:x0,x1/y=div:t0,x2": lambda x, a, b: x * (1 / (a * b)),
    "graph/float32/99x9,9,9x9/t0=add:x0,x1/y=matmul:t0,x2": lambda x, a, w: x @ w + a @ w,
    "graph/float32/99x9,9x9,9/t0=matmul:x0,x1/y=mul:t0,x2": lambda x, w, s: x @ (w * s),
    "graph/float32/99/t0=cast:x0:to=float16/y=cast:t0:to=float32": lambda x: x,
    "graph/float32/99/t0=exp:x0/y=log:t0": lambda x: x,
    "graph/float32/99x3/t0=reduce_mean:x0:axes=1/t1=sub:x0,t0/t2=mul:t1,t1/y=reduce_mean:t2:axes=1": (
        lambda x: (x * x).mean(axis=1) - x.mean(axis=1) ** 2
    ),
    "chain/float32/9x99,99,99/mul/mul": lambda x, a, b: x * (a * b),
    "chain/float32/9x99,99,99/add/mul": lambda x, a, b: x * b + a * b,
}


@pytest.mark.parametrize("case", REWRITES)
def test_a_legitimate_rewrite_passes_and_a_slightly_wrong_one_does_not(case):
    inputs, expected = judged(case)
    assert (np.ravel(REWRITES[case](*inputs)) != expected.nominal).any()
    assert accepts(case, REWRITES[case])
    assert not accepts(
        case, lambda *inputs: REWRITES[case](*inputs) * (1.02 if "float16" in case else 1.0001)
    )


@pytest.mark.parametrize(
    ("case", "rewrite"),
    [
        ("graph/int32/99,99/t0=div:x0,x1/y=mul:t0,x1", lambda x, y: x),
        ("graph/int32/99,99,99/t0=add:x0,x1/y=mul:t0,x2", lambda x, a, b: (x + a) * b + (x == x.max())),
        ("graph/int32/99/t0=neg:x0/y=reduce_prod:t0", lambda x: np.array([12345])),
        ("graph/float32/99/t0=cast:x0:to=int32/y=cast:t0:to=float32", lambda x: x),
        ("graph/float32/3x3,3x3,3/t0=matmul:x0,x1/y=mul:t0,x2", lambda x, w, s: (x * s) @ w),
        ("graph/float32/3x3/t0=transpose:x0/y=argmax:t0", lambda x: x.argmax(axis=0)),
    ],
)
def test_a_wrong_rewrite_fails(case, rewrite):
    assert not accepts(case, rewrite)


@pytest.mark.parametrize(
    ("last", "allowed"),
    [
        ("cast:t1:to=int32", [{4, 5}, {4, 5}, {2}]),
        ("equal:t1,x2/values2=5", [{0, 1}, {0, 1}, {0}]),
        ("greater:t1,x2/values2=5", [{0, 1}, {0, 1}, {0}]),
        ("argmax:t1", [{0, 1}]),
        ("argmin:t1", [{2}]),
    ],
)
def test_after_a_float_step_only_what_its_interval_allows_may_change(last, allowed):
    shapes = "3,scalar" + ",scalar" * ("x2" in last)
    _, expected = judged(
        f"graph/float32/{shapes}/t0=div:x0,x1/t1=mul:t0,x1/y={last}/values0=5,5,2.5/values1=3"
    )
    found = [set() for _ in allowed]
    for value in range(2 if expected.nominal.dtype == bool else 7):
        wrong = expected.wrong(np.full(expected.size, value, expected.nominal.dtype))
        for at in set(range(expected.size)).difference(wrong):
            found[at].add(value)
    assert found == allowed


def test_a_fused_requantisation_may_differ_by_one_code():
    scales = "values1=0.02/values2=0.05"
    nodes = "t0=dequantize_linear:x0,x1/y=quantize_linear:t0,x2"
    fused = f"graph/uint8,float32,float32/9,scalar,scalar/{nodes}/{scales}"
    plain = f"graph/float32/9,scalar,scalar/t0=mul:x0,x1/y=quantize_linear:t0,x2/{scales}"
    for case, steps, is_right in ((fused, 1, True), (fused, 2, False), (plain, 1, False)):
        assert accepts(case, lambda *_, case=case, steps=steps: judged(case)[1].nominal + steps) is is_right


def test_a_convention_holds_for_the_nodes_that_it_names():
    case = parse_case("graph/int32/1,1/t0=neg:x0/y=div:t0,x1/values0=7/values1=2")
    for ops, dtypes, due in (
        (("div",), (), -4),
        ((), ("int32",), -4),
        (("add",), (), -3),
        ((), ("int8",), -3),
    ):
        conventions = for_graphs("integer-division-floors", ops, dtypes, 0)
        assert Batch([case], 0, conventions).expected(0).nominal.tolist() == [due]


def test_an_output_element_reads_through_every_node():
    case = parse_case("graph/float32/2x3,2/t0=transpose:x0/t1=matmul:t0,x1/y=neg:t1")
    x0, x1 = REFERENCES["graph"].sources(judged(case)[0], case.params, {}, np.array([0, 2]))
    assert ([each.tolist() for each in x0], x1[1].tolist()) == ([[0, 3], [2, 5]], [0, 1])


def test_shrinking_drops_nodes_and_their_inputs():
    case = parse_case("graph/float32/3,3,3/t0=add:x0,x1/t1=relu:t0/y=mul:t1,x2/values2=1,2,3/constants=2")
    steps = {each.id for each in simpler_cases(case)}
    assert {
        "graph/float32/3,3/t0=add:x0,x1/y=relu:t0",
        "graph/float32/3,3/t0=relu:x0/y=mul:t0,x1/values1=1,2,3/constants=1",
        "graph/float32/3,3,3/t0=add:x0,x1/y=mul:t0,x2/values2=1,2,3/constants=2",
        "graph/float32/2,2,2/t0=add:x0,x1/t1=relu:t0/y=mul:t1,x2/values2=1,2/constants=2",
        validated(replace(case, literals=())).id,
    } <= steps
