"""Typed parameters, literal values, several outputs and optional inputs: in ids, in `run` and on the wire."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opsweep.judging.batch import Batch
from opsweep_cases.case import CaseError
from opsweep_cases.data.inputs import Inputs
from opsweep_cases.dtypes import DTYPES, numpy_dtype
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.literals import spell_literal
from opsweep_cases.parse import parse_case
from opsweep_cases.simpler import simpler_cases


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("reduce_sum/f32/2x3/keepdims=true/noop_with_empty_axes=0", "reduce_sum/float32/2x3"),
        (
            "reduce_sum/u64/2x3/params=fed/keepdims=0/axes=-1,0",
            "reduce_sum/uint64/2x3/axes=-1,0/keepdims=0/params=fed",
        ),
        ("reduce_sum/int8/2/axes=empty", "reduce_sum/int8/2/axes=empty"),
        ("gather/int64,int64/4,2/axis=0", "gather/int64/4,2"),
        ("cast/bool/3/to=BF16", "cast/bool/3/to=bfloat16"),
        ("clip/int8/3,scalar,scalar/inputs=x,min,max", "clip/int8/3,scalar,scalar"),
        ("split/int8/3/split=1,2/output=0", "split/int8/3/split=1,2"),
        ("add/float32/2,1/values1=1.50/values0=NaN,1E+20", "add/float32/2,1/values0=nan,1e20/values1=1.5"),
        ("add/float16/2,1/values0=0.09999,-0.0", "add/float16/2,1/values0=0.1,-0"),
        ("where/int8/2,2,2/values0=true,0", "where/int8/2,2,2/values0=1,0"),
    ],
)
def test_an_id_has_one_spelling(typed, canonical):
    assert parse_case(typed).id == canonical
    assert parse_case(canonical) == parse_case(typed)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("transpose/int8/2x3/perm=0,0", "each of the 2 axes once"),
        ("transpose/int8/2x3/prem=1,0", "did you mean 'transpose/int8/2x3/perm=1,0'"),
        ("transpose/int8/2x3/params=fed", "no parameter that can be fed"),
        ("transpose/int8/2x3/axes=negative", "cannot be run with axes=negative"),
        ("reduce_sum/int8/2x3/axes=2", "rank 2 has no axis 2"),
        ("reduce_sum/int8/2x3/axes=1,-1", "an axis twice"),
        ("reduce_sum/int8/2x3/axes=negative", "each of axes must be a whole number"),
        ("reduce_sum/int8/2x3/keepdims=2", "keepdims is 0 or 1"),
        ("gather/float32/3,2", "the nearest that it takes is float32,int32"),
        ("gather/int64/0,2", "no index lies inside"),
        ("gather/int64/3,1/values1=3", "the index 3 lies outside"),
        ("gather/int64/3,2/after=2,2", "the axis needs 3 elements"),
        ("cast/float32/3", "needs /to="),
        ("cast/float32/1/to=uint8/values0=256", "outside the range of uint8"),
        ("split/int8/3/split=1,1", "add up to 3"),
        ("split/int8/3/split=1,2/output=2", "there are 2 outputs"),
        ("clip/int8/3,scalar", "2 shapes for inputs=x,min,max"),
        ("clip/int8/3,scalar,scalar/inputs=x,max,min", "in the order x,min,max"),
        ("clip/int8/scalar/inputs=min", "x may not be left out"),
        ("pow/uint32/1,1", "does not take uint32"),
        ("add/int8/2,2/values0=1", "has 2 elements, and values0 has 1"),
        ("add/int8/1,1/values2=1", "no input 2"),
        ("add/int8/1,1/values0=128", "int8 cannot hold 128"),
        ("add/int8/1,1/values0=1.5", "whole number"),
        ("add/float16/1,1/values0=70000", "float16 cannot hold 70000"),
        ("add/float16/1,1/values0=one", "a number, inf, -inf or nan"),
        ("add/int8/65,1/values0=" + ",".join("1" * 65), "at most 64"),
        ("div/int8/1,1/values1=0", "by 0 is undefined"),
        ("div/int8/1,1/values1=-1", "might meet -1"),
    ],
)
def test_bad_ids_name_their_fault(text, complaint):
    with pytest.raises(CaseError, match=complaint):
        parse_case(text)


@given(st.sampled_from(DTYPES), st.binary(min_size=24, max_size=24))
def test_any_values_can_be_spelt(dtype, data):
    values = np.frombuffer(data, numpy_dtype(dtype) if dtype != "bool" else np.int8)[:3]
    values = values > 0 if dtype == "bool" else values
    case = parse_case(f"transpose/{dtype}/3/values0={','.join(spell_literal(values))}")
    [read] = Inputs([case], 0).of(0)
    with np.errstate(invalid="ignore"):
        is_nan = values != values
        assert (read != read).tolist() == is_nan.tolist()
    assert read[~is_nan].tobytes() == values[~is_nan].tobytes()


def test_literal_values_are_the_same_on_every_seed_and_in_any_batch():
    cases = list(
        map(parse_case, ("prelu/float32/5,5", "prelu/float32/2,2/values1=-inf,3", "prelu/float32/3,1"))
    )
    first, second = (Inputs(cases, seed).of(1) for seed in (0, 1))
    assert first[1].tolist() == second[1].tolist() == [-np.inf, 3]
    assert first[0].tolist() != second[0].tolist()


def test_shrinking_keeps_the_values_that_fail(sweep, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\nfrom opsweep import Backend\n"
        "class Mine(Backend):\n"
        "    def run(self, case, inputs):\n"
        "        return np.where(inputs[1] == -77, 0, np.add(*inputs)).astype(np.float32)\n"
    )
    [finding] = sweep("--backend=mine.py:Mine", "--case=add/float32/4x5,scalar/values1=-77").results[
        "findings"
    ]
    assert finding["smallest"]["case"] == "add/float32/scalar,scalar/values1=-77"


def test_no_shrink_step_spells_values_that_the_case_did_not():
    assert not any(each.literals for each in simpler_cases(parse_case("add/float32/4x5,5/data=special")))


def described(case_id):
    message = Batch([parse_case(case_id)], 0, {}).request([0], 0).message(compact=False)
    return message["dtypes"], message["cases"][0]


def test_the_wire_names_the_inputs_that_are_present_and_the_output():
    dtypes, case = described("clip/uint32/3,scalar/inputs=x,max")
    assert (dtypes, case["params"], case["output_dtype"]) == (
        ("uint32",) * 2,
        {"inputs": ("x", "max")},
        "uint32",
    )
    _, case = described("split/int8/5/split=2,3/output=1/params=fed")
    assert (case["params"], case["max_bytes"]) == ({"axis": 0, "split": (2, 3), "output": 1}, 3)
    assert case["variant"]["fed_params"] is True
    assert parse_case("cast/int8/3/to=uint64").output_dtype == "uint64"


def test_a_first_case_is_described_as_it_always_was():
    _, case = described("add/int8/3,3/constants=1")
    assert list(case) == ["id", "shapes", "max_bytes", "variant"]
    assert list(case["variant"]) == ["layouts", "constants", "runtime_bounds", "alias", "after", "axes"]


@pytest.mark.parametrize(("op", "key"), [("clip", "inputs"), ("cast", "to")])
def test_a_batch_shares_its_inputs_and_its_output_dtype(op, key):
    groups = plan_groups(Selection(ops=(op,), dtypes=("float32",)))
    values = [{configuration.params[key] for configuration in group.configurations} for group in groups]
    assert {len(own) for own in values} == {1}
    assert len(set().union(*values)) >= 4
