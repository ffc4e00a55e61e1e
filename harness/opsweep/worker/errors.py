"""Words a backend's exception for a person who has to find its cause."""

from pathlib import Path

_MAX_CHARACTERS = 4000
_OUR_FOLDER = str(Path(__file__).parent.parent)


def shortened(text: str) -> str:
    """Keeps both ends: a build log starts with its first error, and an engine's message ends with it."""
    if len(text) <= _MAX_CHARACTERS:
        return text
    half = _MAX_CHARACTERS // 2
    return f"{text[:half]}\n[{len(text) - _MAX_CHARACTERS} characters left out]\n{text[-half:]}"


def describe_error(error: BaseException) -> str:
    """The exception, and the first line outside opsweep through which it passed."""
    text = shortened(f"{type(error).__name__}: {str(error).strip()}")
    step = error.__traceback__
    while step is not None:
        filename = step.tb_frame.f_code.co_filename
        if not filename.startswith((_OUR_FOLDER, "<")):
            return f"{text} (at {Path(filename).name}:{step.tb_lineno})"
        step = step.tb_next
    return text
