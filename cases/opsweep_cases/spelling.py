"""Names as people type them, and messages for those that are misspelt."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher

_ALIASES = {
    **{f"{short}{bits}": f"float{bits}" for short in ("f", "fp") for bits in (16, 32, 64)},
    **{f"{short}{bits}": f"int{bits}" for short in ("i", "s") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    "bf16": "bfloat16",
    "half": "float16",
    "single": "float32",
    "double": "float64",
    "boolean": "bool",
    "ort": "onnxruntime",
    "tflite": "litert",
    "cv2": "opencv",
    "ov": "openvino",
    "pytorch": "torch",
}
# C and NumPy disagree on these.
_AMBIGUOUS = {"float": ("float32", "float64"), "int": ("int32", "int64"), "long": ("int32", "int64")}


def meant(word: str, choices: Collection[str]) -> str | None:
    """The choice that it names, in any letter case or by a common alias."""
    lowered = word.strip().lower()
    return next((name for name in (word, lowered, _ALIASES.get(lowered)) if name and name in choices), None)


def choose(what: str, word: str, choices: Collection[str]) -> str:
    """Raises ValueError."""
    if name := meant(word, choices):
        return name
    raise ValueError(unknown(what, word, choices))


def nearest(word: str, choices: Iterable[str]) -> str:
    typed = word.lower()[:200]

    def likeness(choice: str) -> tuple[float, float]:
        # Swapped letters ("mlu") score poorly in order, so the letters alone count too.
        matcher = SequenceMatcher(None, typed, choice.lower())
        return matcher.ratio() + matcher.quick_ratio(), matcher.ratio()

    names = list(choices)
    aliases = [alias for alias, name in _ALIASES.items() if name in names and len(alias) > 3]
    best = max([*names, *aliases], key=likeness)
    return best if best in names else _ALIASES[best]


def unknown(what: str, word: str, choices: Iterable[str]) -> str:
    names = list(choices)
    guesses = [name for name in _AMBIGUOUS.get(word.lower(), ()) if name in names] or [nearest(word, names)]
    return f"unknown {what} {word!r}; did you mean {' or '.join(map(repr, guesses))}?"
