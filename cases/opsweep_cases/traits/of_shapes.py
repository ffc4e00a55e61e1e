"""The traits of the shapes of a case's inputs and output."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, groupby, pairwise, repeat
from math import prod
from operator import ne

from opsweep_cases.case import Shape
from opsweep_cases.shapes import broadcast_shape
from opsweep_cases.traits.general import MAX_CACHED, Traits, present


@lru_cache(maxsize=MAX_CACHED)
def operand_traits(shapes: tuple[Shape, ...]) -> Traits:
    """Of operands that broadcast."""
    output = broadcast_shape(shapes)
    return _broadcast_traits(shapes, output) | size_traits(shapes, output)


def size_traits(shapes: Sequence[Shape], output: Shape) -> Traits:
    traits = _output_traits(output).copy()
    for own in map(_input_traits, "abc", shapes):
        traits |= own
    traits["rank"] = max(len(output), *map(len, shapes))
    return traits


@lru_cache(maxsize=MAX_CACHED)
def _input_traits(name: str, shape: Shape) -> Traits:
    traits = {f"{name}_rank": len(shape), f"{name}_elements": prod(shape), "empty_input": 0 in shape}
    if name != "c":
        traits[f"{name}_inner"] = shape[-1] if shape else 1
    return present(traits.items())


@lru_cache(maxsize=MAX_CACHED)
def _output_traits(output: Shape) -> Traits:
    inner = output[-1] if output else 1
    sizes = {"output_rank": len(output), "output_elements": prod(output), "inner": inner}
    flags = {"whole_vectors": inner % 8 == 0, "empty": 0 in output, "unit_axis": 1 in output}
    return present((sizes | flags).items())


def _broadcast_traits(shapes: Sequence[Shape], output: Shape) -> Traits:
    a, b, *_ = (*shapes, output)  # a lone operand is like the output
    stretched = tuple([tuple(map(ne, (1,) * (len(output) - len(each)) + each, output)) for each in shapes])
    traits = _pattern_traits(stretched, tuple(map(ne, output, repeat(1)))).copy()
    for name, holds in (
        ("a_one_axis", len(a) - a.count(1) == 1),
        ("b_one_axis", len(b) - b.count(1) == 1),
        ("same_shapes", len(set(shapes)) == 1),
        ("same_ranks", len(set(map(len, shapes))) == 1),
        ("same_sizes", len(set(map(prod, shapes))) == 1),
        ("a_higher_rank", len(a) > len(b)),
        ("b_higher_rank", len(b) > len(a)),
        ("b_fits_channels", len(output) > 1 and prod(b) == output[1]),
    ):
        if holds:
            traits[name] = True
    return traits


@lru_cache(maxsize=MAX_CACHED)
def _pattern_traits(stretched: tuple[tuple[bool, ...], ...], is_wide: tuple[bool, ...]) -> Traits:
    """From the axes along which each input is broadcast, and those of the output whose extent is not 1."""
    traits: dict[str, int] = {
        f"{name}_broadcast": any(axes) for name, axes in zip("abc", stretched, strict=False)
    }
    for name, axes in zip("ab", stretched, strict=False):
        traits |= {f"{name}_broadcast_inner": any(axes[-1:]), f"{name}_broadcast_outer": any(axes[:1])}
    patterns = list(compress(zip(*stretched, strict=True), is_wide))
    traits["merged_rank"] = len(list(groupby(patterns)))
    traits["full_neighbours"] = any(not any(one + other) for one, other in pairwise(patterns))
    return present(traits.items())
