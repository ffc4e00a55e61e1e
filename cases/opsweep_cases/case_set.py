"""What a family yields: the configurations for one operator and dtypes, thinned to suit the depth."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import gcd
from typing import Generic, TypeVar
from zlib import crc32

from opsweep_cases.configuration import Configuration

DEPTHS = ("quick", "standard", "full")
ALL = 10**9
# Known-failures files name cases by their places in a list, and a backend that declares nothing gets only the
# first release's. So cases never join a list that is released: they go into a case set of a later edition.
FIRST_EDITION, EDITION = 1, 3

T = TypeVar("T")
F = TypeVar("F", bound=Configuration)


class LazyConfigurations(Sequence[F], Generic[T, F]):
    """Makes each configuration when it is first taken: most depths take few of the many that are possible."""

    def __init__(self, recipes: Sequence[T], make: Callable[[T], F]) -> None:
        self._recipes = recipes
        self._make = make
        self._made: list[F | None] = [None] * len(recipes)

    def __len__(self) -> int:
        return len(self._recipes)

    def __getitem__(self, index: int) -> F:  # type: ignore[override]
        if (configuration := self._made[index]) is None:
            configuration = self._made[index] = self._make(self._recipes[index])
        return configuration

    def __iter__(self) -> Iterator[F]:
        return map(self.__getitem__, range(len(self._recipes)))


@dataclass(frozen=True)
class CaseSet:
    op: str
    dtypes: tuple[str, ...]
    candidates: Callable[[], Sequence[Configuration]]  # called only if the set is selected
    count: int = ALL  # how many of them to take
    large: bool = False
    edition: int = FIRST_EDITION  # or its operator's, if that is later

    def configurations(self) -> Sequence[Configuration]:
        """The very list of candidates, if all are taken."""
        return spread(self.candidates(), self.count, f"{self.op}/{self.dtypes}") if self.count else ()


def by_depth(depth: str, *, quick: int, standard: int = ALL, full: int = ALL) -> int:
    return {"quick": quick, "standard": standard, "full": full}[depth]


def spread(items: Sequence[T], count: int, salt: str) -> Sequence[T]:
    """`count` items from all over the list, in order.

    A larger count keeps what a smaller one took, so each depth contains the one below. Another salt
    takes other items, so that between them the operators and dtypes cover the list.
    """
    size = len(items)
    if count >= size:
        return items
    start, step = crc32(salt.encode()), golden_step(size)
    return [items[index] for index in sorted((start + turn * step) % size for turn in range(count))]


def golden_step(size: int) -> int:
    """It reaches every place in a ring of this size, and is the least likely to fall in with a period."""
    step = round(size * 0.618)
    while gcd(step, size) != 1:
        step += 1
    return step
