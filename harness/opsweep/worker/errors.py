"""Words a backend's exception for a person who has to find its cause."""

import re
from pathlib import Path
from traceback import walk_tb

from opsweep.text import clipped

_OUR_FOLDER = str(Path(__file__).parent.parent)
_ENGINES = Path(_OUR_FOLDER, "backends", "engines")
# These call a user's code, or a library of the user's choice.
_CALLERS = ("base.py", "onnx_backend.py", "array_api.py")
# These write a model without the engine, so nothing that they raise is the engine's.
_WRITERS = (
    "onnx_lowering.py",
    "onnx_schemas.py",
    "tflite_model.py",
    "litert_lowering.py",
    "ncnn_lowering.py",
    "ncnn_network.py",
)
# What Python says where a binding lacks a name, or has it with other arguments.
_MISTAKES = (AttributeError, ImportError, NameError)
_BAD_CALL = re.compile(
    r"incompatible (function|constructor) arguments|(keyword|positional|required) argument"
)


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


def adapters_mistake(error: Exception) -> str:
    """What went wrong and where, if the exception is a built-in adapter's own and not its engine's."""
    places = [(Path(frame.f_code.co_filename), line) for frame, line in walk_tb(error.__traceback__)]
    ours = [place for place in places if place[0].is_relative_to(_ENGINES) and place[0].name not in _CALLERS]
    if not ours or isinstance(error, MemoryError):
        return ""
    is_slip = isinstance(error, _MISTAKES) or (isinstance(error, TypeError) and _BAD_CALL.search(str(error)))
    if not (any(path.name in _WRITERS for path, _ in ours) or (is_slip and ours[-1] == places[-1])):
        return ""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line:.200} (at {ours[-1][0].name}:{ours[-1][1]})"
