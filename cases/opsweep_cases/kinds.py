"""Builds a registry from a file for each kind of operator."""

from importlib import import_module
from typing import Any


def gathered(package: str, *kinds: str) -> dict[str, Any]:
    """Each file has a dict `BY_NAME`. With this, a new kind is one line of a registry and not two."""
    files = [import_module(f"{package}.{kind}") for kind in kinds]
    return {name: each for file in files for name, each in file.BY_NAME.items()}


def by_name(*operators: Any) -> dict[str, Any]:
    return {operator.name: operator for operator in operators}
