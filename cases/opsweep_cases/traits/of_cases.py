"""Works out which traits a case has. names.py says what each one means."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from opsweep_cases.case import PLAIN, Case, Variant
from opsweep_cases.configuration import Configuration, configuration_of
from opsweep_cases.ids import spell_scale
from opsweep_cases.traits.general import MAX_CACHED, WORDS, Traits, present
from opsweep_cases.traits.of_shapes import operand_traits, size_traits
from opsweep_cases.traits.of_slices import slice_traits

# By a configuration's text. Those of `where` and the pyramid read otherwise than the same text of a pair.
_caches: dict[str, dict[str, Traits]] = defaultdict(dict)


def traits_of(case: Case) -> Traits:
    """Those that the case has. A flag that is missing is false."""
    return traits_of_configuration(case.op, configuration_of(case))


def traits_of_configuration(op: str, configuration: Configuration) -> Traits:
    """Known failures and findings both ask, for as many as 100,000 configurations."""
    cache = _caches[op if op in ("where", "laplacian_reconstruct") else ""]
    if (traits := cache.get(configuration.text)) is None:
        if len(cache) > MAX_CACHED:
            cache.clear()
        traits = cache[configuration.text] = _put_together(op, configuration)
    return traits


def _put_together(op: str, configuration: Configuration) -> Traits:
    """From pieces that configurations share."""
    shapes, params = configuration.shapes, configuration.params
    if len(shapes) == 1:
        traits: Traits = {}
        output = shapes[0]
        for step in params.get("steps", (params,)):
            earlier = traits
            traits, output = slice_traits(output, step)
            for name, value in earlier.items():
                traits[name] = max(int(value), int(traits.get(name, 0)))
        traits |= size_traits(shapes, output)
        if op == "chain":
            traits["two_slices"] = True
    else:
        traits = operand_traits(
            (*shapes[1:], shapes[0]) if op == "where" else shapes, op == "laplacian_reconstruct"
        ).copy()
    if params and "begin" not in params:
        traits.update(_word_traits(params))
    if configuration.variant is not PLAIN:
        traits |= _variant_traits(configuration.variant, int(op == "where"))
    return traits


def _word_traits(params: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield from zip(
        ("first_step", "second_step"), (step["op"] for step in params.get("steps", ())), strict=False
    )
    for name in WORDS.keys() & params.keys():
        yield name, spell_scale(params[name]) if name == "scale" else params[name]


@lru_cache(maxsize=MAX_CACHED)
def _variant_traits(variant: Variant, first: int) -> Traits:
    return present(_variant_flags(variant, first))


def _variant_flags(variant: Variant, first: int) -> Iterator[tuple[str, int]]:
    yield from (("a_constant", first in variant.constants), ("b_constant", first + 1 in variant.constants))
    yield from (("runtime_bounds", variant.runtime_bounds), ("aliased", variant.alias is not None))
    yield from (("fortran", "fortran" in variant.layouts), ("strided", "strided" in variant.layouts))
    yield from (("permuted_axes", variant.axes == "permuted"), ("negative_axes", variant.axes == "negative"))
    yield "rerun", bool(variant.after)
