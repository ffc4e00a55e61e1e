"""Words a backend's exception for a person who has to find its cause."""

from pathlib import Path

from opsweep.text import clipped

_OUR_FOLDER = str(Path(__file__).parent.parent)


def describe_error(error: BaseException) -> str:
    """The exception, and the first line outside opsweep through which it passed."""
    text = clipped(f"{type(error).__name__}: {str(error).strip()}")
    step = error.__traceback__
    while step is not None:
        filename = step.tb_frame.f_code.co_filename
        if not filename.startswith((_OUR_FOLDER, "<")):
            return f"{text} (at {Path(filename).name}:{step.tb_lineno})"
        step = step.tb_next
    return text
