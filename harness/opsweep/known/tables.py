"""The values of a TOML table, as a person may have typed them. Each function raises ValueError."""

from collections.abc import Collection, Mapping
from typing import Any

from opsweep_cases.spelling import choose, unknown

Table = Mapping[str, Any]


def with_keys(table: Table, keys: Collection[str]) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower()
        if name not in keys:
            raise ValueError(unknown("key", key, keys))
        if name in lowered:
            # TOML keeps [[Failure]] apart from [[failure]], and their order is lost.
            if not (are_tables(value) and are_tables(lowered[name])):
                raise ValueError(f"{name} is given twice")
            value = lowered[name] + value
        lowered[name] = value
    return lowered


def are_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(table, dict) for table in value)


def texts_in(key: str, value: Any) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(each, str) and each.strip() for each in values):
        raise ValueError(f"{key} takes text in quotes, or a list of such, and none may be empty")
    return tuple(each.strip() for each in values)


def texts(table: Table, key: str) -> tuple[str, ...]:
    return texts_in(key, table[key]) if key in table else ()


def text(table: Table, key: str) -> str:
    value = table.get(key, "")
    if not isinstance(value, str):
        raise ValueError(f"{key} takes text in quotes")
    return value.strip()


def names(table: Table, key: str, choices: Collection[str]) -> tuple[str, ...]:
    return tuple(choose(key, word, choices) for word in texts(table, key))


def name(table: Table, key: str, choices: Collection[str]) -> str:
    word = text(table, key)
    return word and choose(key, word, choices)


def flag(table: Table, key: str) -> bool:
    if not isinstance(value := table.get(key, False), bool):
        raise ValueError(f"{key} is true or false, without quotes")
    return value


def whole_number(table: Table, key: str) -> int:
    if type(number := table.get(key)) is not int:
        raise ValueError(f"{key} is required, and is a whole number without quotes")
    return number


def subtable(table: Table, key: str) -> Table:
    if not isinstance(value := table.get(key, {}), dict):
        raise ValueError(f"{key} must be a table")
    return value
