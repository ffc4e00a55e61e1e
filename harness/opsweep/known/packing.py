"""A set of one operator's cases as short text: their ids if they are few, and otherwise a bit for each.

An id is a prefix, such as "add/float32", and a configuration. The bits stand for those that a depth lists
for the prefix, in sorted order, so they do not depend on how the sweep groups its cases.
"""

import base64
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from opsweep_cases.groups import Group, Selection, plan_groups

_MAX_SPELT_CHARACTERS = 70
_DIGEST_BYTES = 3
_PACKED = re.compile(r"([0-9]{1,8}) of ([0-9]{1,8}): (\S+)")
_RAW_DEFLATE = -15


class Packed(NamedTuple):
    digest: bytes  # of the list that the bits are for
    places: Sequence[int]

    def configurations(self, listed: Sequence[str]) -> list[str] | None:
        """None if the bits are for another list."""
        is_for_these = self.digest == _digest(listed) and max(self.places, default=-1) < len(listed)
        return [listed[place] for place in self.places] if is_for_these else None


def split_id(case_id: str) -> tuple[str, str]:
    """Its prefix and its configuration."""
    op, dtypes, configuration = case_id.split("/", 2)
    return f"{op}/{dtypes}", configuration


def prefix_of(group: Group) -> str:
    return group.cases().prefix.removesuffix("/")


@cache
def _groups_by_prefix(depth: str, op: str) -> dict[str, list[Group]]:
    groups = defaultdict(list)
    for group in plan_groups(Selection(depth, ops=(op,))):
        groups[prefix_of(group)].append(group)
    return dict(groups)


def listed_prefixes(depth: str, op: str) -> Collection[str]:
    return _groups_by_prefix(depth, op).keys()


def listed_groups(depth: str, edition: int, prefix: str) -> list[Group]:
    groups = _groups_by_prefix(depth, prefix.partition("/")[0]).get(prefix, [])
    return [group for group in groups if group.edition <= edition]


def listed_configurations(depth: str, edition: int, prefix: str) -> list[str]:
    return sorted(
        configuration.text
        for group in listed_groups(depth, edition, prefix)
        for configuration in group.configurations
    )


def _digest(listed: Sequence[str]) -> bytes:
    return blake2b("\n".join(listed).encode(), digest_size=_DIGEST_BYTES).digest()


def spell_set(configurations: Collection[str], listed: Sequence[str]) -> list[str]:
    """A configuration that is not listed is always spelt out."""
    members = set(configurations)
    bits = [configuration in members for configuration in listed]
    if sum(map(len, members)) <= _MAX_SPELT_CHARACTERS or sum(bits) <= 1:
        return sorted(members)
    compressed = zlib.compress(np.packbits(bits).tobytes(), 9, _RAW_DEFLATE)
    text = base64.b64encode(_digest(listed) + compressed).decode()
    return [f"{sum(bits)} of {len(listed)}: {text}", *sorted(members.difference(listed))]


def read_member(text: str) -> str | Packed:
    """One of the texts of `spell_set`. Raises ValueError."""
    if " " not in text:
        return text.lower()
    if not (match := _PACKED.fullmatch(text)):
        raise ValueError("it is neither the end of an id nor a packed set")
    count, total = int(match[1]), int(match[2])
    try:
        content = base64.b64decode(match[3], validate=True)
        size = -(-total // 8)
        packed = zlib.decompressobj(_RAW_DEFLATE).decompress(content[_DIGEST_BYTES:], size + 1)
    except (ValueError, zlib.error):
        raise ValueError("its packed set cannot be unpacked") from None
    places = np.flatnonzero(np.unpackbits(np.frombuffer(packed, np.uint8))).tolist()
    if len(packed) != size or len(places) != count:
        raise ValueError("its packed set does not fit its count")
    return Packed(content[:_DIGEST_BYTES], places)
