"""Messages for misspelt names."""

from collections.abc import Iterable
from difflib import SequenceMatcher


def nearest(word: str, choices: Iterable[str]) -> str:
    typed = word.lower()[:200]

    def likeness(choice: str) -> tuple[float, float]:
        # Swapped letters ("mlu") score poorly in order, so the letters alone count too.
        matcher = SequenceMatcher(None, typed, choice.lower())
        return matcher.ratio() + matcher.quick_ratio(), matcher.ratio()

    return max(choices, key=likeness)


def unknown(what: str, word: str, choices: Iterable[str]) -> str:
    return f"unknown {what} {word!r}; did you mean {nearest(word, choices)!r}?"
