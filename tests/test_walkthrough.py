"""The steps in docs/development.md add an operator, in a copy of the checkout."""

import os
import re
import shutil
import sys

from support import OPSWEEP, ROOT, run_command

SOURCES = ("cases", "references", "harness")


def test_the_documented_steps_add_an_operator(tmp_path):
    for name in (*SOURCES, "tests"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    *halves, entry = re.findall(r"```python\n(.*?)```", (ROOT / "docs/development.md").read_text(), re.DOTALL)

    def insert(path, before, text):
        path.write_text(path.read_text().replace(before, text + before, 1))

    for package, source in zip(("cases/opsweep_cases", "references/opsweep_references"), halves, strict=True):
        (tmp_path / package / "operators/reverse.py").write_text(source)
        insert(tmp_path / package / "operators/__init__.py", '    "gather",', '    "reverse",\n')
    insert(tmp_path / "harness/opsweep/backends/array_library.py", '"where": xp.where', entry)

    env = os.environ | {"PYTHONPATH": os.pathsep.join(str(tmp_path / name) for name in SOURCES)}
    contract = run_command(
        [sys.executable, "-m", "pytest", "tests/test_operator_contract.py", "-k", "reverse"],
        tmp_path,
        env=env,
    )
    assert (contract.status, "10 passed" in contract.output) == (0, True), contract.output
    run = run_command([*OPSWEEP, "run", "--op=reverse", "--backend=numpy"], tmp_path, env=env)
    assert (run.status, list(run.counts())) == (0, ["pass"])
    assert run.counts()["pass"] > 500
