"""The lists of operators that users read."""

import runpy

from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import KINDS, OPS
from support import OPSWEEP, ROOT, need, run_command


def test_the_table_of_operators_by_backend_is_current():
    need("ncnn")
    need("tflite")
    page = runpy.run_path(str(ROOT / "benchmarks/operators_by_backend.py"))["page"]()
    assert (ROOT / "docs/operators-by-backend.md").read_text() == page


def test_the_docs_describe_every_operator():
    text = "".join((ROOT / "docs" / name).read_text() for name in ("cases.md", "operators.md"))
    assert [op for op in OPS if f"`{op}`" not in text] == []


def test_op_takes_a_kind(sweep):
    run = sweep("--backend=numpy", "--op=products", "--depth=quick", "--dtype=float32")
    assert run.results["backends"]["numpy"]["ops"].keys() == {*KINDS["products"]}


def test_ops_lists_parameters_and_counts(tmp_path):
    run = run_command([*OPSWEEP, "ops", "products"], tmp_path)
    count = sum(len(group.configurations) for group in plan_groups(Selection("quick", ops=("gemm",))))
    [words] = (line.split() for line in run.output.splitlines() if "gemm" in line)
    assert (words[1], words[3:]) == (f"{count:,}", ["transA=0", "transB=0", "alpha=1", "beta=1"])
    assert "did you mean 'products'" in run_command([*OPSWEEP, "ops", "prodcts"], tmp_path).output


def test_the_depths_keep_to_their_sizes():
    sizes = [
        sum(len(group.configurations) for group in plan_groups(Selection(each)))
        for each in ("quick", "standard")
    ]
    assert sizes[0] < 20_000
    assert sizes[1] < 1_500_000
