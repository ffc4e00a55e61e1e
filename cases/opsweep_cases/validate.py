"""Refuses cases that are invalid, undefined or past the stated limits."""

from collections.abc import Iterable
from dataclasses import replace
from math import prod

from opsweep_cases.case import Case, CaseError, Literals, Shape, require
from opsweep_cases.case_list import CaseList, configuration_of
from opsweep_cases.definition import Operator
from opsweep_cases.dtypes import numpy_dtype
from opsweep_cases.ids import spell_shapes, spell_variant
from opsweep_cases.literals import MAX_LITERAL_ELEMENTS, read_elements, spell_literal
from opsweep_cases.operators import OPERATORS, input_names, output_dtype, output_shape
from opsweep_cases.spelling import nearest

MAX_RANK = 8
MAX_ELEMENTS = 2**32 - 1
MAX_TENSOR_BYTES = 2**32


def validated(draft: Case) -> Case:
    """With the id that spells it, whatever id it had. Raises CaseError."""
    operator = OPERATORS[draft.op]
    _check_signature(operator, draft)
    _check_shapes(draft)
    operator.check_dtypes(draft.dtypes, draft.params)
    kinds = operator.recipes(draft.dtypes)
    require(
        draft.data in kinds,
        f"data={draft.data} does not suit this operator and dtype, which take {', '.join(kinds)}",
    )
    _check_variant(operator, draft)
    if draft.literals:
        draft = replace(draft, literals=_checked_literals(operator, draft))
    operator.check_case(draft)
    return CaseList(draft.op, draft.dtypes, [configuration_of(draft)])[0]


def valid_among(drafts: Iterable[Case]) -> Iterable[Case]:
    for draft in drafts:
        try:
            yield validated(draft)
        except CaseError:
            continue


def _check_signature(operator: Operator, case: Case) -> None:
    op, count = case.op, len(case.shapes)
    counts = operator.input_counts
    spelt = f"at most {counts[-1]}" if len(counts) > 4 else " or ".join(map(str, counts))
    require(count in counts, f"{op} takes {spelt} shapes, not {count}")
    if operator.has_nodes:
        require(len(case.dtypes) == count, f"there are {len(case.dtypes)} dtypes for {count} shapes")
    elif not operator.takes(case.dtypes):
        allowed = [each for each in operator.signatures if len(each) == count] or operator.signatures
        better = nearest(",".join(case.dtypes), map(operator.spell_dtypes, allowed))
        raise CaseError(f"{op} does not take {','.join(case.dtypes)}; the nearest that it takes is {better}")
    names = input_names(case)
    require(len(names) == count, f"there are {count} shapes for inputs={','.join(names)}")


def _check_shapes(case: Case) -> None:
    rank = max(map(len, case.shapes))
    require(rank <= MAX_RANK, f"rank {rank} is past the limit of {MAX_RANK}")
    results = OPERATORS[case.op].result_shapes(case.shapes, case.params)
    itemsize = max(numpy_dtype(name).itemsize for name in (*case.dtypes, output_dtype(case)))
    for shape in (*case.shapes, *results):
        _check_size(shape, itemsize)


def _check_size(shape: Shape, itemsize: int) -> None:
    # An empty tensor's other extents count too: backends multiply them into strides.
    elements = prod(filter(None, shape))
    if elements > MAX_ELEMENTS or elements * itemsize > MAX_TENSOR_BYTES:
        raise CaseError(
            f"a tensor of {spell_shapes([shape])} is past the limit of 2^32 - 1 elements or 4 GiB"
        )


def _check_variant(operator: Operator, case: Case) -> None:
    variant, shapes = case.variant, case.shapes
    for segment in spell_variant(variant):
        require(segment.partition("=")[0] in operator.variants, f"{case.op} cannot be run with {segment}")
    require(not variant.fed_params or operator.can_feed(case.params), "it has no parameter that can be fed")
    if variant.opset:
        require(operator.opsets or operator.has_nodes, f"{case.op} is swept at one opset only")
        least = max(operator.least_opset(shapes, case.params), operator.since.get(case.data, 0))
        # Slice has taken its bounds as inputs since 10, and negative axes since 11.
        least = max(least, 10 * variant.runtime_bounds, 11 * (variant.axes == "negative"))
        require(variant.opset >= least, f"this case has a meaning from opset {least}")
    inputs = range(len(shapes))
    require(len(variant.layouts) in (0, len(shapes)), "layouts names one layout for each input")
    require(all(number in inputs for number in variant.constants), "constants numbers the inputs from 0")
    if (alias := variant.alias) is not None:
        require(alias in inputs, f"{case.op} cannot write over input {alias}")
        like_output = (shapes[alias], case.dtypes[alias]) == (output_shape(case), output_dtype(case))
        require(
            like_output and not variant.layouts, "the aliased input must be C-contiguous and like the output"
        )
    if variant.after:
        same_ranks = list(map(len, variant.after)) == list(map(len, shapes))
        # Only a graph may have constants too, whose shapes stay.
        is_fed = not variant.constants or (operator.has_nodes and same_ranks)
        require(same_ranks and is_fed, "after needs a shape of equal rank for each fed input")
        require(all(variant.after[at] == shapes[at] for at in variant.constants), "a constant has one shape")
        _check_shapes(replace(case, shapes=variant.after))
        operator.check_rerun(shapes, variant.after, case.params)


def _checked_literals(operator: Operator, case: Case) -> Literals:
    """As an id spells them."""
    given = {}
    for number, texts in case.literals:
        require(
            number < len(case.shapes), f"there is no input {number} for values{number}; they count from 0"
        )
        size = prod(case.shapes[number])
        require(
            len(texts) == size, f"input {number} has {size} elements, and values{number} has {len(texts)}"
        )
        require(
            size <= MAX_LITERAL_ELEMENTS, f"an id spells at most {MAX_LITERAL_ELEMENTS} values of an input"
        )
        given[number] = read_elements(texts, case.dtypes[number])
    operator.check_values(case.shapes, case.params, given)
    return tuple((number, spell_literal(given[number])) for number in sorted(given))
