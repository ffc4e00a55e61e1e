"""Makes the engines' reproducers, and runs them as a maintainer of the engine would."""

import ast
import pkgutil
import sys

from opsweep.backends import BUILT_IN
from opsweep.driver.specs import split_specs
from opsweep.findings.writing import reproducer
from opsweep.judging.batch import Batch
from opsweep_cases.parse import parse_case
from support import run_command

ENGINE_MODULES = {"mnn": {"MNN", "_tools"}, "opencv": {"cv2"}, "litert": {"ai_edge_litert", "tflite_runtime"}}

# Every engine passes these.
FLOAT32_CASES = [
    *(f"{op}/float32/2x3,3" for op in ("add", "sub", "mul", "div", "pow", "min", "max", "squared_diff")),
    "sub/float32/2x3x4,3x1",
    "sub/float32/5,scalar",
    "prelu/float32/2x3,1",
    "chain/float32/3x1,1x9,2x1x1/mul/sub",
    "strided_slice/float32/4x5/1:3:1,-4:0:1+end",
    "strided_slice/float32/3x4x5/1:2:1+begin,0:0:1+ellipsis,-1:0:1+shrink",
    "strided_slice/float32/4x5/0:0:1+new,1:3:1",
    "chain/float32/9/1:8:1/2:5:1",
]
TYPED_CASES = [
    "sub/float32/scalar,scalar",
    "sub/float32/0x3,3",
    "greater/float32/2x3,3",
    "less/int32/2x3,3",
    "equal/int32/2x3,3",
    "where/float32/2x3,3,2x1",
    "bitwise_xor/int32/2x3,3",
    "div/int32/3x17,17",
    "strided_slice/int8/9/1:8:3",
]
NEWER_CASES = [
    "transpose/float32/2x3x4/perm=1,2,0",
    "reduce_sum/float32/2x3x4/axes=0,-1/keepdims=0",
    "reduce_sum/float32/3x5/axes=1/data=fractions",
    "gather/int32/3x5,2x2/axis=1/data=negative",
    "cast/float32/5/to=int8",
]
SEVERAL_AND_OPTIONAL = ["split/float32/2x5/axis=1/split=2,3/output=1", "clip/float32/9,scalar/inputs=x,max"]
FED_PARAMS = ["reduce_sum/float32/2x3/axes=1/params=fed"]
BFLOAT16_CASES = ["strided_slice/bfloat16/5/1:4:2"]
CONSTANTS = [
    "sub/float32/2x3,3/constants=0",
    "sub/float32/2x3,3/constants=0,1",
    "chain/float32/2x3,scalar,3/mul/sub/constants=1,2",
]
GRAPHS = [
    "graph/float32/1x2x3x3,2x2x2x2,2/y=conv:x0,x1,x2/t0=relu:y/constants=1,2",
    "graph/float32/2x3,scalar/t0=mul:x0,x1/t1=softmax:t0/y=sub:t1,t0/also=t1/values1=0.5/constants=1",
]
RUNTIME_BOUNDS = ["strided_slice/float32/5/1:4:2/bounds=runtime"]
RERUNS = ["sub/float32/1x5,3x5/after=3x1,1x1"]
AXES = [f"strided_slice/float32/4x5/1:3:1,-4:0:1+end/axes={each}" for each in ("negative", "permuted")]
LAYOUTS = ["sub/float32/2x3x9,2x3x9/layouts=fortran,strided"]

# One process runs them all, since importing the engine costs the most.
_RUN_ALL = """
import runpy, sys
for path in sys.argv[1:]:
    print(path, flush=True)
    runpy.run_path(path)
"""


def check_imports(backend, source):
    name = backend.partition(",")[0]
    imported = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
            imported.update(each.partition(".")[0] for each in names)
    wanted = {"numpy", *ENGINE_MODULES.get(name, {name}), *["ml_dtypes"] * ("ml_dtypes.bfloat16" in source)}
    assert imported - sys.stdlib_module_names - {"onnx"} == wanted


def write_scripts(backend, case_ids, folder):
    [spec] = split_specs(backend)
    adapter = pkgutil.resolve_name(BUILT_IN[spec.name].location)(**spec.constructor_options)
    paths = []
    for number, case in enumerate(map(parse_case, case_ids)):
        assert not adapter._refusal(case)
        conventions = {
            each.name: each.ulps
            for each in adapter.conventions
            if case.op in (each.ops or [case.op]) and case.dtypes[-1] in (each.dtypes or case.dtypes)
        }
        batch = Batch([case], 0, conventions)
        source = reproducer.script(batch, adapter.script(case, batch.inputs.of(0)), "pass", [case.id], 60)
        check_imports(backend, source)
        paths.append(folder / f"{number}-{case.op}.py")
        paths[-1].write_text(source)
    return paths


def check_scripts_pass(backend, case_ids, folder):
    paths = write_scripts(backend, case_ids, folder)
    run = run_command([sys.executable, "-c", _RUN_ALL, *paths], folder)
    assert run.status == 0, run.output[-2000:]
    assert run.output.count("\nactual:\n") == len(case_ids)


def script_of_finding(sweep, backend, case_id):
    run = sweep(f"--backend={backend}", f"--case={case_id}")
    assert run.status == 1, run.output
    [finding] = run.results["findings"]
    path = run.folder / finding["reproducer"]
    check_imports(backend, path.read_text())
    return path


def check_script_fails(path, reason, python=sys.executable):
    run = run_command([python, path], path.parent)
    assert run.status == 1, run.output
    assert run.output.splitlines()[-1].startswith(f"AssertionError: {reason}"), run.output
