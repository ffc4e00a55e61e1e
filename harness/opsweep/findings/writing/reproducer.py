"""A script that shows one failure, with its inputs and expected output written out."""

import base64
import keyword
import shlex
import textwrap
import zlib
from pathlib import Path

from opsweep.backends import BUILT_IN
from opsweep.backends.engines.user_class import backend_source
from opsweep.backends.programs import PROGRAMS
from opsweep.driver.greeting import Greeting
from opsweep.driver.heap_settings import FILLING, HEAP_CHECKER
from opsweep.driver.specs import Spec
from opsweep.findings.writing.program_runner import program_runner
from opsweep.judging.batch import Batch
from opsweep.judging.elements import spell_elements
from opsweep.text import one_line
from opsweep_cases.case import PLAIN, Case
from opsweep_cases.dtypes import Array

MAX_ELEMENTS = 1 << 17

# Python takes "coding: NAME" in a comment on either of the first two lines for the file's encoding.
_FIRST_LINES = ("# Written by opsweep. It exits with a non-zero status while the fault is there.", "#")
_MAX_SPELT_ELEMENTS = 600
_NUMBER_NAMES = {"nan": "np.nan", "inf": "np.inf", "-inf": "-np.inf"}

CHECKING_THE_HEAP = f"""import os
import sys

if "MALLOC_CHECK_" not in os.environ:  # so that glibc aborts when it frees a block that was overrun
    checks = {{"MALLOC_CHECK_": "3", "LD_PRELOAD": "{HEAP_CHECKER}"}}
    os.execve(sys.executable, sys.orig_argv, {{**os.environ, **checks}})

"""
FILLING_NEW_MEMORY = f"""import os
import sys

FILLING = "{FILLING}"  # so that unwritten memory is not right by chance
if sys.platform == "linux" and FILLING not in (tunables := os.environ.get("GLIBC_TUNABLES", "")):
    os.environ["GLIBC_TUNABLES"] = (tunables + ":" + FILLING).lstrip(":")
    os.execv(sys.executable, sys.orig_argv)

"""
_RUN = """
actual = np.asarray(run(inputs))
print("expected:", repr(expected), "actual:", repr(actual), sep="\\n")
"""
# OpenCV gives None for an empty output, and NumPy takes that for a scalar.
_HAS_AN_OUTPUT = 'assert actual.dtype != object, "wrong shape: there is no output"\n'
_CHECK = """assert actual.shape == expected.shape, f"wrong shape {actual.shape}"
assert actual.dtype == expected.dtype, f"wrong dtype {actual.dtype}"
"""
_EXACT = 'assert actual.tobytes() == expected.tobytes(), "wrong values"\n'
_ROUNDED = (
    'assert ((actual == expected) | (actual != actual) & (expected != expected)).all(), "wrong values"\n'
)
_MOVED = """right = (actual != actual) & (expected != expected)
right |= (actual == expected) & (np.signbit(actual) == np.signbit(expected))
assert right.all(), "wrong values"
"""
_WITHIN = """right = np.zeros(actual.shape, bool)
for low, high in accepted:
    right |= (low <= actual) & (actual <= high) | (low != low) & (actual != actual)
assert right.all(), "wrong values"
"""


def _header(lines: list[str]) -> str:
    """As comments, one line each, so that no text from a backend can become code."""
    wrapped = [
        part for line in lines for part in textwrap.wrap(one_line(line, 600), 108, break_long_words=False)
    ]
    return "\n".join([*_FIRST_LINES, *(f"# {line}" for line in wrapped)])


def literal(values: Array) -> str:
    dtype = (
        "ml_dtypes.bfloat16"
        if values.dtype.name == "bfloat16"
        else f"np.{values.dtype.name.replace('bool', 'bool_')}"
    )
    if values.size > _MAX_SPELT_ELEMENTS:
        packed = textwrap.wrap(base64.b64encode(zlib.compress(values.tobytes())).decode(), 100)
        text = "\n".join(f'        "{line}"' for line in packed)
        unpacked = f"zlib.decompress(base64.b64decode(\n{text}\n    ))"
        return f"np.frombuffer({unpacked}, {dtype}).reshape({values.shape}).copy()"
    numbers = [_NUMBER_NAMES.get(text, "-0.0" if text == "-0" else text) for text in spell_elements(values)]
    text = textwrap.fill(", ".join(numbers), 100, subsequent_indent=" " * 8, break_on_hyphens=False)
    return f"np.array([{text}], {dtype})" + (f".reshape({values.shape})" if values.ndim != 1 else "")


def backend_runner(spec: Spec, batch: Batch, greeting: Greeting) -> str:
    """Defines `run(inputs)` through the backend's own class or program."""
    if spec.name in PROGRAMS:
        return program_runner(PROGRAMS[spec.name](spec.options), batch, greeting.onnx_opset)
    [case] = batch.cases
    location = BUILT_IN[spec.name].location if spec.name in BUILT_IN else spec.location
    if greeting.scripts and spec.name not in BUILT_IN:
        # It stands in for the backend's own script, which can be moved too.
        return _running(case, "", backend_source(location, spec.constructor_options), "backend")
    source, _, name = location.rpartition(":")
    if source.endswith(".py"):
        path = Path(source).resolve()
        imports = "import runpy\nimport sys\n"
        load = (
            f"sys.path.append({str(path.parent)!r})\nbackend_class = runpy.run_path({str(path)!r})[{name!r}]"
        )
    elif spec.name in BUILT_IN:
        imports, load = "", f"from {source} import {name} as backend_class"
    else:
        imports = "import sys\n"
        load = f"sys.path.append({str(Path.cwd())!r})\n{_import(source, name)}"
    options = f"**{spec.constructor_options!r}" if spec.constructor_options else ""
    return _running(case, imports, load, f"backend_class({options})")


def _running(case: Case, imports: str, load: str, backend: str) -> str:
    return f"""{imports}from opsweep import Answer, parse_case

{load}


def run(inputs):
    output = {backend}.run(parse_case({case.id!r}), inputs)
    output = output.output if isinstance(output, Answer) else output
    assert not np.ma.is_masked(output), "masked elements"
    return output
"""


def _import(module: str, name: str) -> str:
    if all(word.isidentifier() and not keyword.iskeyword(word) for word in (*module.split("."), name)):
        return f"from {module} import {name} as backend_class"
    return f'backend_class = getattr(__import__("importlib").import_module({module!r}), {name!r})'


def _laid_out(text: str, layout: str) -> str:
    if layout == "strided":
        return f"np.stack([{text}] * 2, axis=-1)[..., 0]"
    return f'np.array({text}, order="F")' if layout == "fortran" else text


def script(batch: Batch, runner: str, verdict: str, about: list[str], case_timeout: float) -> str:
    """`runner` is source that defines `run(inputs)`."""
    [case], [shape], due = batch.cases, batch.plan.output_shapes, batch.expected(0)
    expected, intervals = due.nominal, due.intervals()

    layouts = case.variant.layouts or ["c"] * len(case.shapes)
    inputs = [
        _laid_out(literal(values), layout) for values, layout in zip(batch.inputs.of(0), layouts, strict=True)
    ]
    body = "inputs = [\n" + "".join(f"    {text},\n" for text in inputs) + "]\n"
    body += f"expected = {literal(expected.reshape(shape))}\n"
    is_exact = all(bound.tobytes() == expected.tobytes() for interval in intervals for bound in interval)
    if not is_exact:
        spelt = [[literal(bound.reshape(shape)) for bound in interval] for interval in intervals]
        same = literal(expected.reshape(shape))
        pairs = dict.fromkeys(
            f"({', '.join('expected' if text == same else text for text in pair)})" for pair in spelt
        )
        body += "# Each element must lie in one of these intervals.\n"
        body += "accepted = [\n" + "".join(f"    {pair},\n" for pair in pairs) + "]\n"
    if verdict == "timeout":
        body += f"faulthandler.dump_traceback_later({case_timeout:g}, exit=True)\n"
    keeps_inputs = verdict == "memory" and case.variant == PLAIN
    body += "before = [values.tobytes() for values in inputs]\n" * keeps_inputs + _RUN
    body += _HAS_AN_OUTPUT * (verdict == "wrong-shape") + _CHECK
    body += 'assert before == [values.tobytes() for values in inputs], "an input changed"\n' * keeps_inputs
    if not is_exact:
        body += _WITHIN
    elif expected.dtype.kind in "biu":
        body += _EXACT
    else:
        body += _ROUNDED if intervals else _MOVED

    modules = [name for name in ("base64", "faulthandler", "zlib", "ml_dtypes") if f"{name}." in body]
    imports = "\n".join([*(f"import {name}" for name in modules), "import numpy as np"])
    return f"{_header(about)}\n{imports}\n{runner.strip()}\n\n\n{body}"


def command_script(command: str, about: list[str]) -> str:
    """For a failure that only the harness can show: one that needs other cases, guard bands or gigabytes."""
    options = [word for word in shlex.split(command) if word.startswith("--")]
    options = [word for word in options if not word.startswith("--report-dir=")]
    return f"""{_header([*about, "Only the harness can show this failure, so the script runs it."])}
import subprocess
import sys
import tempfile

options = {options!r}
with tempfile.TemporaryDirectory() as folder:
    command = [sys.executable, "-m", "opsweep", "run", f"--report-dir={{folder}}", *options]
    sys.exit(subprocess.call(command, cwd={str(Path.cwd())!r}))
"""
