"""Text from a backend or a user stays text in every script and file that we write."""

import ast
import os
import sys
from types import SimpleNamespace

import pytest
import tomllib
from hypothesis import example, given
from hypothesis import strategies as st

from opsweep.driver.specs import Spec
from opsweep.findings.writing import reproducer
from opsweep.judging.batch import Batch
from opsweep.known.document import RuleText
from opsweep.results.files import as_bytes
from opsweep.sweep.settings import Settings
from opsweep_cases.groups import Selection
from opsweep_cases.parse import parse_case
from support import ROOT, run_command

BATCH = Batch([parse_case("add/float32/2,2")], 0, {})
PIECES = [
    "coding:",
    "coding=",
    " unicode_escape ",
    "utf-7 ",
    "+AAo-",
    "\\n",
    "\\",
    "\n",
    "\r",
    "\f",
    "\x85",
    "\u2028",
]
PIECES += ['"""', "'''", "'", '"', "#", "{", "}", "$(", "\x1b", "\x7f", " ", "import os", "é", "\udc80", "]]"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(st.characters(exclude_characters="\0"), max_size=3)).map(
    "".join
)
ATTACK = "coding: unicode_escape \\nprint('it ran')"


def code_of(script):
    """What Python would run from the file, with every string blanked."""
    tree = ast.parse(as_bytes(script))
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
    return ast.dump(tree)


def script_for(spec, about):
    greeting = SimpleNamespace(scripts=False, onnx_opset=0)
    return reproducer.script(BATCH, reproducer.backend_runner(spec, BATCH, greeting), "error", about, 60)


def command_script(text):
    command = Settings(Selection()).command(f"mine.py:Mine,mode={text}")
    return reproducer.command_script(command, [text, text])


SCRIPTS = {
    "message": lambda text: script_for(Spec("numpy"), [f"{text}\0", text]),
    "option": lambda text: script_for(Spec("mine.py:Mine", {f"k{text}": text}), []),
    "path": lambda text: script_for(Spec(f"a{text}.py:Mine"), []),
    "class": lambda text: script_for(Spec(f"mine.py:A{text.replace(':', '')}"), []),
    "module": lambda text: script_for(Spec(f"-{text}-:-{text.replace(':', '')}"), []),
    "program": lambda text: script_for(
        Spec("exec", {"command": f"worker '-{text.replace(chr(39), '')}'"}), []
    ),
    "command": command_script,
}


@pytest.mark.parametrize("field", SCRIPTS)
@given(TEXTS)
@example(ATTACK)
@example("bad model encoding: protobuf expected")
def test_no_text_changes_the_code_of_a_reproducer(field, text):
    assert code_of(SCRIPTS[field](text)) == code_of(SCRIPTS[field]("plain"))


@given(TEXTS)
def test_no_text_changes_the_keys_of_a_drafted_rule(text):
    keys = {"reason": "", "message": f"<{text}>".replace("\udc80", ""), "witness": "add/int8/1,1"}
    assert tomllib.loads(as_bytes(RuleText.of(keys, [text]).text).decode()) == {"failure": [keys]}


@pytest.mark.parametrize("message", ["bad model encoding: protobuf expected", ATTACK.replace("\\", "\\\\")])
def test_a_message_that_names_an_encoding_leaves_its_reproducer_working(sweep, tmp_path, message):
    env = {**os.environ, "MESSAGE": message}
    run = sweep(f"--backend={ROOT}/tests/backends/misbehaving.py:Says", "--case=add/int8/1,1", env=env)
    script = run_command(
        [sys.executable, run.folder / run.results["findings"][0]["reproducer"]], tmp_path, env=env
    )
    assert script.output.splitlines()[-1].startswith("ValueError: ")
    assert "it ran" not in script.output.splitlines()
