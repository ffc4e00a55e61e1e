"""How far apart two cases are, and cases that differ from one in a single part."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest

from opsweep_cases.case import PLAIN, Case, Params, Variant
from opsweep_cases.operators import OPERATORS, dtype_of, nodes_of
from opsweep_cases.simpler import simpler_cases
from opsweep_cases.traits.of_cases import traits_of
from opsweep_cases.validate import valid_among


def _parts(case: Case) -> dict[str, object]:
    operator = OPERATORS[case.op]
    spelt = operator.spell_params(case.params)
    segments = (each.partition("=")[::2] if "=" in each else (str(at), each) for at, each in enumerate(spelt))
    params = {f"{name} {at}": item for name, text in segments for at, item in enumerate(text.split(","))}
    # An input more or fewer is a change of the shapes.
    return {**params, "/dtype": dtype_of(case), "/shapes": case.shapes, "/variant": case.variant}


def parts_changed(one: Case, other: Case) -> int:
    """Of the dtype, the shapes, each item of a parameter and the variant; or else of the values."""
    ours, theirs = _parts(one), _parts(other)
    return sum(ours.get(name) != theirs.get(name) for name in ours.keys() | theirs.keys()) or int(
        one != other
    )


def _extents_changed(one: Case, other: Case) -> list[tuple[int, int, int]]:
    """Each with its input, its axis from the right, and by how much."""
    return [
        (number, axis, abs(ours - theirs))
        for number, shapes in enumerate(zip_longest(one.shapes, other.shapes, fillvalue=()))
        for axis, (ours, theirs) in enumerate(zip_longest(*map(reversed, shapes), fillvalue=-1))
        if ours != theirs
    ]


def _words_changed(one: Case, other: Case) -> int:
    """In their parameters, where one item may hold several, as a slice's position does."""
    ours, theirs = (
        Counter(re.findall(r"-?[\w.]+", " ".join(OPERATORS[each.op].spell_params(each.params))))
        for each in (one, other)
    )
    return max((ours - theirs).total(), (theirs - ours).total())


def distance(one: Case, other: Case) -> tuple[int, ...]:
    ours, theirs = traits_of(one), traits_of(other)
    traits = sum(ours.get(name) != theirs.get(name) for name in ours.keys() | theirs.keys())
    extents = sum(change for _, _, change in _extents_changed(one, other))
    return (
        parts_changed(one, other),
        abs(len(nodes_of(one)) - len(nodes_of(other))),
        extents,
        _words_changed(one, other),
        traits,
        len(other.id),
    )


def is_one_change(smallest: Case, other: Case) -> bool:
    """One part, and of the shapes one axis or one input; or a short step, which may renumber the axes."""
    if smallest.op != other.op or len(nodes_of(smallest)) - len(nodes_of(other)) > 1:
        return False
    changed = _extents_changed(smallest, other)
    is_local = min(len({each[at] for each in changed}) for at in (0, 1)) <= 1
    if parts_changed(smallest, other) == 1 and is_local:
        return True
    bare = smallest if OPERATORS[smallest.op].has_nodes else replace(smallest, literals=())
    return any(_parts(step) == _parts(other) for step in chain(simpler_cases(bare), sideways(bare)))


def with_a_part_of(case: Case, other: Case) -> Iterator[Case]:
    """Of the same operator and number of inputs. Neither has literals."""
    drafts = [replace(case, shapes=other.shapes), replace(case, variant=other.variant)]
    drafts += [replace(case, params=other.params)]
    for name in (each.name for each in OPERATORS[case.op].parameters):
        drafts += [replace(case, params=Params({**case.params, name: other.params[name]}))]
    yield from valid_among(drafts)


def sideways(case: Case) -> Iterator[Case]:
    """With an axis more or longer, an input more, fewer, constant or fed, or a nearby parameter."""
    shapes, drafts = case.shapes, []
    for numbers in [range(len(shapes)), *([at] for at in range(len(shapes)))]:
        options = [[(extent, *shape) for shape in shapes] for extent in (1, 2)]
        for axis in range(-max(map(len, shapes)), 0):
            options += [[_longer(shape, axis) for shape in shapes]]
        for own in options:
            new = tuple(own[at] if at in numbers else shape for at, shape in enumerate(shapes))
            drafts += [replace(case, shapes=new)]
    # An extent may be tied to others of its size, as in a product, where no axis can grow alone.
    for tied in sorted({*chain(*shapes)}):
        longer = tuple(tuple(extent + (extent == tied) for extent in shape) for shape in shapes)
        drafts += [replace(case, shapes=longer)]
    for dtypes in (each for each in OPERATORS[case.op].signatures if each[:-1] == case.dtypes):
        added = [(), *((extent,) for extent in sorted({*chain(*shapes)}))]
        drafts += [replace(case, dtypes=dtypes, shapes=(*shapes, each)) for each in added]
    if case.dtypes[:-1] in OPERATORS[case.op].signatures:
        drafts += [replace(case, dtypes=case.dtypes[:-1], shapes=shapes[:-1])]
    drafts += [replace(case, params=Params(each)) for each in OPERATORS[case.op].nearby(case.params)]
    for at in range(len(shapes)):
        variant: Variant = replace(case.variant, constants=tuple(sorted({*case.variant.constants} ^ {at})))
        drafts += [replace(case, variant=PLAIN if variant == PLAIN else variant)]
    yield from valid_among(drafts)


def _longer(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return tuple(extent + (at - len(shape) == axis) for at, extent in enumerate(shape))


def in_dtype(case: Case, dtype: str) -> Iterator[Case]:
    """At most one. Its literals stay, if the dtype can hold them."""
    operator, own = OPERATORS[case.op], dtype_of(case)
    swapped = tuple(
        dtype if each == own and at not in operator.selectors else each for at, each in enumerate(case.dtypes)
    )
    yield from valid_among([replace(case, dtypes=swapped)])
