"""Ids, and what each depth lists."""

import shlex
from collections import Counter, defaultdict
from functools import cache
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opsweep_cases.case import PLAIN, CaseError
from opsweep_cases.case_list import configuration_of
from opsweep_cases.case_set import CaseSet
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import FIRST_NUMBERS
from opsweep_cases.families import FAMILIES
from opsweep_cases.families.operands import BROADCASTING_OPS
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import OPERATORS, OPS, SIGNATURES
from opsweep_cases.parse import parse_case
from opsweep_cases.shapes import ARM_SMALL_PAIRS, fits_within
from opsweep_cases.simpler import simpler_cases
from opsweep_cases.slices import positions_of
from opsweep_cases.traits.names import FLAGS, WORDS
from opsweep_cases.traits.names import NUMBERS as NUMERIC_TRAITS
from opsweep_cases.traits.of_cases import traits_of


@cache
def groups_at(depth):
    return plan_groups(Selection(depth=depth))


@cache
def cases_at(depth):
    return [case for group in groups_at(depth) for case in group.cases()]


@cache
def shapes_by_signature():
    found = defaultdict(set)
    for case in cases_at("standard"):
        if case.variant == PLAIN and case.data == "ordinary":
            found[case.op, case.dtypes].add(case.shapes[-2:])
    return found


def pairs_through(rank):
    shapes = [shape for n in range(rank + 1) for shape in product((1, 3), repeat=n)]
    return set(product(shapes, repeat=2))


def test_sizes_of_the_depths():
    assert 10_000 < len(cases_at("quick")) < 20_000
    assert 500_000 < len(cases_at("standard")) < 1_500_000


def test_no_id_or_group_name_is_listed_twice():
    assert len({case.id for case in cases_at("standard")}) == len(cases_at("standard"))
    assert len({group.name for group in groups_at("standard")}) == len(groups_at("standard"))


def test_a_family_that_lists_a_case_twice_is_an_error(monkeypatch):
    case_set = CaseSet("add", ("int8", "int8"), lambda: [Configuration((1,), (2,))] * 2)
    monkeypatch.setitem(FAMILIES, "twice", lambda depth: [case_set])
    with pytest.raises(ValueError, match="1,2 twice"):
        plan_groups(Selection(families=("twice",)))


def test_each_depth_contains_the_one_below():
    assert {case.id for case in cases_at("quick")} < {case.id for case in cases_at("standard")}
    narrow = [Selection(depth, ops=("sub",), dtypes=("int8",)) for depth in ("standard", "full")]
    standard, full = (
        {configuration.text for group in plan_groups(each) for configuration in group.configurations}
        for each in narrow
    )
    assert standard < full
    assert "1x3x1x3x1x3,3x3x3x1x1x1" in full


def test_the_full_depth_lists_valid_cases_once():
    for group in plan_groups(Selection("full", dtypes=("float32",))):
        assert all(parse_case(case.id) == case for case in group.cases()[::200])


def test_quick_touches_every_family_and_operator_and_standard_every_signature():
    assert {group.family for group in groups_at("quick")} == set(FAMILIES)
    quick, standard = ({(group.op, group.dtypes) for group in groups_at(d)} for d in ("quick", "standard"))
    declared = {(op, dtypes) for op in OPS for dtypes in SIGNATURES[op]}
    # A graph has whatever inputs its nodes need.
    assert {(op, dtypes) for op, dtypes in standard ^ declared if not OPERATORS[op].has_nodes} == set()
    assert {op for op, _ in quick} == set(OPS)
    assert quick >= {(op, dtypes) for op, dtypes in standard if OPERATORS[op].edition_for(dtypes) == 1}


@pytest.mark.parametrize("op", BROADCASTING_OPS)
def test_every_operator_gets_every_pair(op):
    assert len(pairs_through(5)) == 3969
    for dtypes in set(SIGNATURES[op]) - set(OPERATORS[op].onnx_signatures):
        is_main = dtypes[-1] == ("int32" if op.startswith("bitwise") else "float32")
        wanted = pairs_through(5 if is_main else 3) | set(ARM_SMALL_PAIRS)
        if op == "prelu":
            wanted = {(x, slope) for x, slope in wanted if fits_within(slope, x)}
        assert wanted <= shapes_by_signature()[op, dtypes]


@pytest.mark.parametrize("dtype", FIRST_NUMBERS)
def test_prelu_has_both_one_wide_shapes(dtype):
    inputs = {x for x, _ in shapes_by_signature()["prelu", (dtype, dtype)]}
    assert {shape for n in range(1, 66) for shape in ((n, 1), (1, n), (2, n, 1))} <= inputs


def test_every_mask_combination_is_listed():
    combinations = Counter()
    for group in groups_at("standard"):
        if (group.family, group.dtypes) == ("slice_masks", ("float32",)):
            for configuration in group.configurations:
                masks = tuple(position[3:] for position in positions_of(configuration.params))
                combinations[len(configuration.shapes[0]), masks] += 1
    # Four kinds of range, shrink and new axis at each position, and an ellipsis at no more than one.
    distinct = {
        masks for _, masks in combinations if all(sum(bits[2:]) == 0 or sum(bits) == 1 for bits in masks)
    }
    assert len(distinct) == sum(6**n + n * 6 ** (n - 1) for n in range(1, 5))
    assert len(combinations) > 10_000
    assert {rank for rank, _ in combinations} == {1, 2, 3, 4, 5, 6}


def test_groups_never_mix_tags():
    for group in groups_at("standard"):
        assert {configuration.rank > 4 for configuration in group.configurations} == {group.high_rank}
    assert configuration_of(parse_case("strided_slice/int8/2x3x4x5/0:0:1+new")).rank == 5


def test_ids_parse_back_and_need_no_quoting():
    for case in cases_at("quick") + cases_at("standard")[::29]:
        assert parse_case(case.id) == case
        assert shlex.quote(case.id) == case.id
        assert set(traits_of(case)) <= {*FLAGS, *NUMERIC_TRAITS, *WORDS}


def test_simpler_cases_have_ids_too():
    simpler = [each for case in cases_at("quick")[::20] for each in simpler_cases(case)]
    assert len(simpler) > 1000
    assert all(parse_case(case.id) == case for case in simpler)


def test_ids_keep_their_meaning():
    case = parse_case("strided_slice/int16/2x3/1:2:1+shrink,0:0:1+new,min64:max32:-2+end")
    assert dict(case.params) == {
        "begin": (1, 0, -(2**63)),
        "end": (2, 0, 2**31 - 1),
        "strides": (1, 1, -2),
        "begin_mask": (0, 0, 0),
        "end_mask": (0, 0, 1),
        "ellipsis_mask": (0, 0, 0),
        "new_axis_mask": (0, 1, 0),
        "shrink_axis_mask": (1, 0, 0),
    }
    case = parse_case("pixelwise_mul/uint8,int16/3,scalar/scale=1:8/overflow=wrap/rounding=to_zero/data=ties")
    assert (case.shapes, case.dtypes, case.params["scale"], case.data) == (
        ((3,), ()),
        ("uint8", "int16"),
        0.125,
        "ties",
    )
    case = parse_case("where/int8/3,3,1/constants=2")
    assert (case.dtypes, case.variant.constants) == (("bool", "int8", "int8"), (2,))
    with pytest.raises(TypeError):
        case.params["scale"] = 2


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("ad/flaot32/1X3,3x1", "did you mean 'add/float32/1x3,3x1'"),
        ("add/int8/scaler,3", "did you mean 'add/int8/scalar,3'"),
        ("strided_slice/int8/3/1:2:1+shrnk", "did you mean 'strided_slice/int8/3/1:2:1\\+shrink'"),
        ("mull-float32-3-3", "the nearest operator is 'mul'"),
        ("add/int8/2,3", "do not broadcast"),
        ("add/int8/2", "takes 2 shapes"),
        ("pow/int8/2,2", "does not take int8"),
        ("prelu/int8/1,3", "may not enlarge"),
        ("add/int8/1x1x1x1x1x1x1x1x1,1", "rank 9 is past the limit of 8"),
        ("add/int8/99999x1,1x99999", "past the limit"),
        ("add/int8/0x99999999999999999999,1", "past the limit"),
        ("strided_slice/int8/3/0:1:0", "stride may not be 0"),
        ("strided_slice/int8/3/3:4:1+shrink", "outside axis 0"),
        ("strided_slice/int8/3/0:1:1,0:1:1", "2 positions consume an axis"),
        ("strided_slice/int8/3/0:0:1+ellipsis,0:0:1+ellipsis", "at most one ellipsis"),
        ("pixelwise_mul/uint8/3,3", "needs /scale="),
        ("add/int8/3,3/data=special", "which take ordinary, edges, near"),
        ("add/int8/3,1/alias=1", "like the output"),
    ],
)
def test_bad_ids_name_their_fault(text, complaint):
    with pytest.raises(CaseError, match=complaint):
        parse_case(text)


@given(st.data())
def test_a_damaged_id_gives_a_case_or_one_line(data):
    text = cases_at("quick")[data.draw(st.integers(0, len(cases_at("quick")) - 1))].id
    at = data.draw(st.integers(0, len(text)))
    damaged = (
        text[:at]
        + data.draw(st.text("0139x,:/+=-a\\\n ", max_size=3))
        + text[at + data.draw(st.integers(0, 4)) :]
    )
    try:
        case = parse_case(damaged)
    except CaseError as error:
        lines = str(error).splitlines()
    else:
        lines = [case.id]
        assert parse_case(case.id) == case
    assert len(lines) == 1
