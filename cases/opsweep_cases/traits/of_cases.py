"""Works out which traits a case has."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from opsweep_cases.case import PLAIN, Case, Signature, Variant
from opsweep_cases.case_list import configuration_of
from opsweep_cases.configuration import Configuration
from opsweep_cases.operators import OPERATORS
from opsweep_cases.traits.general import MAX_CACHED, Traits, present


def traits_of(case: Case) -> Traits:
    """Those that the case has. A flag that is missing is false."""
    return traits_for(case.op, case.dtypes)(configuration_of(case))


def traits_for(op: str, dtypes: Signature) -> Callable[[Configuration], Traits]:
    """Operators and dtypes whose configurations have the same traits get the very same function."""
    operator = OPERATORS[op]
    return _remembering(operator.configured_as, *operator.dtype_traits(dtypes).items())


@cache
def _remembering(op: str, *of_dtypes: tuple[str, int | str]) -> Callable[[Configuration], Traits]:
    """Known failures and findings both ask, for as many as 100,000 configurations."""
    operator = OPERATORS[op]
    by_text: dict[str, Traits] = {}

    def traits_of_configuration(configuration: Configuration) -> Traits:
        if (traits := by_text.get(configuration.text)) is None:
            if len(by_text) > MAX_CACHED:
                by_text.clear()
            traits = by_text[configuration.text] = operator.traits(configuration.shapes, configuration.params)
            traits.update(of_dtypes)
            traits.update(operator.constant_traits(configuration))
            if configuration.variant is not PLAIN:
                traits |= _variant_traits(configuration.variant, operator.first_operand)
        return traits

    return traits_of_configuration


@lru_cache(maxsize=MAX_CACHED)
def _variant_traits(variant: Variant, first: int) -> Traits:
    return present(_variant_flags(variant, first))


def _variant_flags(variant: Variant, first: int) -> Iterator[tuple[str, int]]:
    yield from (("a_constant", first in variant.constants), ("b_constant", first + 1 in variant.constants))
    yield from (("runtime_bounds", variant.runtime_bounds), ("aliased", variant.alias is not None))
    yield from (("fortran", "fortran" in variant.layouts), ("strided", "strided" in variant.layouts))
    yield from (("permuted_axes", variant.axes == "permuted"), ("negative_axes", variant.axes == "negative"))
    yield from (("rerun", bool(variant.after)), ("fed_params", variant.fed_params))
    yield from [("opset", variant.opset)] * bool(variant.opset)
