"""What the operators that take a tensor of indices have in common."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from opsweep_cases.case import Case, Params, Signature, require
from opsweep_cases.case_set import CaseSet, LazyConfigurations, by_depth, golden_step
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.rows import small_whole_numbers
from opsweep_cases.definition import Operator, Recipe, Shapes, Values
from opsweep_cases.dtypes import Array
from opsweep_cases.parameters import Choice
from opsweep_cases.traits.general import Traits, present

INDEX_WORDS = {"index_dtype": "the indices' dtype"}
INDEX_DATA_WORDS = {"negative": "negative indices"}
REDUCTION = Choice("reduction", ("none", "add", "mul", "max", "min"), default="none")
REDUCTION_WORDS = INDEX_WORDS | {"reduction": "the reduction"}
REDUCTION_FLAGS = {"reduces": ("there is a reduction", "there is no reduction")}
REDUCTION_SINCE = {"none": 11, "add": 16, "mul": 16, "max": 18, "min": 18}
# So few that ordinary sums and products fit every dtype.
_MOST_REPEATS = 3

Try = tuple[Shapes, Params]


def has_negative_indices(case: Case, number: int = 1) -> bool:
    spelt = dict(case.literals).get(number)
    return any(each.startswith("-") for each in spelt) if spelt else case.data in ("negative", "outside")


def check_inside(indices: Array, extents: Array | int) -> None:
    require(((-extents <= indices) & (indices < extents)).all(), "an index lies outside its axis")


def check_room(count: int, places: int, params: Values) -> None:
    """For `count` indices that choose among so many places."""
    require(places or not count, "no index lies inside an axis of extent 0")
    if (reduction := params.get("reduction")) == "none":
        require(count <= places, "an index would repeat, which is undefined without a reduction")
    elif reduction:
        require(count <= _MOST_REPEATS * places, f"no place takes more than {_MOST_REPEATS} updates")


def chosen_places(turns: Array, count: int, places: int, offsets: Array, params: Values) -> Array:
    """The place that each of `count` indices chooses. Some repeat, wherever that is defined."""
    distinct = count if params.get("reduction") == "none" else min(places, -(-2 * count // 3))
    return np.asarray((offsets + turns % distinct * golden_step(places)) % places)


class Indexed(Operator):
    """Its inputs are x, the indices and, for a scatter, the updates."""

    kind = "indexing"
    inputs: Sequence[str] = ("x", "indices")
    selectors: Sequence[int] = (1,)
    operand_phrases: Sequence[str] = ("x", "the index tensor", "the update tensor")
    words, data_words = INDEX_WORDS, INDEX_DATA_WORDS

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | present(
            [("reduces", params.get("reduction", "none") != "none")]
        )

    def _indices(self, configuration: Configuration, draw: Draw, part: slice) -> tuple[Array, Array | int]:
        """Those of one case in a draw, from 0, and the extent of each one's axis."""
        raise NotImplementedError

    def _patterns(self) -> Iterator[Try]:
        raise NotImplementedError

    def _reductions(self) -> Sequence[Values]:
        return [{"reduction": each} for each in REDUCTION.choices] if REDUCTION in self.parameters else [{}]

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        of_values = super().recipes(dtypes) | {"ordinary": _values, "negative": _values}
        return {kind: partial(self._drawn, own, kind == "negative") for kind, own in of_values.items()}

    def _drawn(self, of_values: Recipe, from_end: bool, draw: Draw) -> Array:
        if draw.operand not in self.selectors:
            return of_values(draw)
        indices, extents = np.empty((2, len(draw.index)), np.int64)
        for configuration, part in draw.tensors():
            indices[part], extents[part] = self._indices(configuration, draw, part)
        # A kernel must wrap each index by itself, so some stay as they are.
        return np.asarray(indices - extents * (from_end & ((draw.index == 0) | (draw.noise(1) % 4 > 0))))

    def dtype_traits(self, dtypes: Signature) -> Traits:
        return {"index_dtype": dtypes[self.selectors[0]]}

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a wrong stride or rank, an index that is not wrapped, and an update that is lost."""
        for dtypes, data in product(self.signatures, ("ordinary", "negative")):
            main = dtypes == self.main_signature
            count = by_depth(
                depth, quick=24 if main else int(data == "ordinary"), standard=1000 if main else 30
            )
            yield CaseSet(self.name, dtypes, partial(configurations_of, self, data), count)


@cache
def configurations_of(operator: Indexed, data: str) -> Sequence[Configuration]:
    return LazyConfigurations(
        list(operator._patterns()), lambda each: operator.configuration(*each[0], params=each[1], data=data)
    )


def _values(draw: Draw) -> Array:
    """Small where they are added or multiplied, so that any order gives one result."""
    largest: Mapping[str, int] = {"add": 30, "mul": 4 if draw.operand == 0 else 3}
    values, limits = ordinary.plain(draw), draw.by_case(lambda own: largest.get(own.get("reduction", ""), 0))
    for limit in np.unique(limits[limits > 0]).tolist():
        values = np.where(limits == limit, small_whole_numbers(draw, limit), values)
    return values
