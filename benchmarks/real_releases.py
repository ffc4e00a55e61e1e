"""Installs real engine releases, and checks that generated cases find the faults that each one had.

    python benchmarks/real_releases.py [--python=PATH] [--folder=DIR] [NAME...]

A fault that was fixed counts as found only if a case of its kind fails on the old release and passes on
the new. One that is still there counts if a case of its kind fails. No case is named: each run is the
standard depth, narrowed to the operator and dtype to save time.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from measuring import argument_parser

from opsweep.results.loading import load_results
from opsweep.results.verdict_runs import unpack_verdicts
from opsweep_cases.conditions import parse_condition
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.parse import parse_case
from opsweep_cases.traits.of_cases import traits_of

OLD_NUMPY = "numpy==1.26.4"
ONNX = ("onnx==1.17.0",)
TFLITE = ("flatbuffers", "tflite==2.18.0")


def opencv(version):
    return (f"opencv-python-headless=={version}", *ONNX, OLD_NUMPY if version < "5" else "numpy>=2")


def onnxruntime(version):
    return (f"onnxruntime=={version}", *ONNX, "numpy>=2")


def bare(requirement, *others):
    """An engine that is installed without the packages that it asks for and we do not use."""
    return (requirement, *others, OLD_NUMPY, "--no-deps")


@dataclass(frozen=True)
class Fault:
    name: str
    backend: str
    op: str
    when: tuple[str, ...]  # what makes a case one of this fault's kind
    verdicts: tuple[str, ...] = ("wrong-value",)
    family: str = ""
    dtype: str = "float32"
    old: tuple[str, ...] = ()  # none: the release that is installed here
    new: tuple[str, ...] = ()  # none: no release is known to pass


FAULTS = (
    Fault(
        "opencv-24056: a PReLU slope of rank 3",
        "opencv",
        "prelu",
        ("b_constant", "a_rank = 4", "b_rank = 3", "not b_one_axis", "b_elements > 1"),
        ("wrong-value", "error"),
        "constants",
        old=opencv("4.8.1.78"),
        new=opencv("4.9.0.80"),
    ),
    Fault(
        "opencv-22649: pow fused with the mul after it",
        "opencv",
        "chain",
        ("first_step = pow", "second_step = mul", "b_constant"),
        old=opencv("4.6.0.66"),
        new=opencv("4.7.0.72"),
    ),
    Fault(
        "opencv-22355: a slice of axes with a gap",
        "opencv",
        "strided_slice",
        ("gap", "cut_axes = 2", "a_rank = 4"),
        ("error",),
        "slice_axes",
        old=opencv("4.6.0.66"),
        new=opencv("4.7.0.72"),
    ),
    Fault(
        "onnxruntime-28489: PReLU of an infinity",
        "onnxruntime",
        "prelu",
        (),
        old=onnxruntime("1.26.0"),
        new=onnxruntime("1.27.0"),
    ),
    Fault(
        "openvino-34638: int8 bitwise_and with a lone element",
        "openvino",
        "bitwise_and",
        ("b_elements = 1", "inner >= 32"),
        dtype="int8",
        old=bare("openvino==2026.1.0"),
        new=bare("openvino==2026.2.0"),
    ),
    Fault(
        "tensorflow-42923: a rank-5 mul aborts",
        "litert,delegate=off",
        "mul",
        ("rank = 5", "not same_shapes"),
        ("crash",),
        "broadcast",
        old=bare("tflite-runtime==2.14.0", *TFLITE),
        new=bare("ai-edge-litert==1.0.1", *TFLITE),
    ),
    Fault(
        "ncnn-4508: a row added to a matrix",
        "ncnn",
        "add",
        ("a_rank = 2", "b_rank = 2", "b_broadcast_outer", "not b_broadcast_inner", "not a_broadcast"),
        old=bare("ncnn==1.0.20221128"),
        new=bare("ncnn==1.0.20230223"),
    ),
    Fault(
        "opencv-5.0: a column of constant slopes",
        "opencv",
        "prelu",
        ("b_constant", "a_rank = 2", "b_rank = 2", "b_broadcast_inner", "b_elements > 1"),
        family="constants",
        old=opencv("5.0.0.93"),
    ),
    Fault(
        "opencv: pow by a lone exponent of higher rank", "opencv", "pow", ("b_elements = 1", "b_higher_rank")
    ),
    Fault(
        "openvino: shrink with a new axis",
        "openvino",
        "strided_slice",
        ("shrink", "new_axis"),
        family="slice_masks",
    ),
    Fault("openvino: int64 add in 32 bits", "openvino", "add", (), family="values", dtype="int64"),
    Fault(
        "litert: an empty slice is not empty",
        "litert",
        "strided_slice",
        ("empty", "not backward", "not skipping", "not begin_outside", "not end_outside"),
        ("wrong-shape",),
        "slice_bounds",
    ),
    Fault(
        "litert: an empty ellipsis before a new axis",
        "litert",
        "strided_slice",
        ("empty_ellipsis", "new_axis", "backward"),
        ("crash", "wrong-shape", "error"),
        "slice_masks",
    ),
    Fault(
        "onnxruntime: a backward slice to 2^63-1",
        "onnxruntime",
        "strided_slice",
        ("backward", "extreme_end", "past_32_bits", "empty"),
        ("wrong-shape",),
        "slice_bounds",
    ),
    Fault("ncnn: pow of a negative base", "ncnn", "pow", ("inner >= 4",), family="values"),
)


def interpreter_for(requirements, options):
    if not requirements:
        return sys.executable
    folder = options.folder / requirements[0].replace("==", "-")
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        base = options.python if OLD_NUMPY in requirements else sys.executable
        subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        (folder / "ready").touch()
    return python


def verdicts_on(fault, requirements, options):
    """Each case's verdict, and the version that really ran."""
    report = options.folder / "report"
    shutil.rmtree(report, ignore_errors=True)
    backend = f"--backend={fault.backend},python={interpreter_for(requirements, options)}"
    narrowing = [
        f"--op={fault.op}",
        f"--dtype={fault.dtype}",
        *[f"--family={fault.family}"] * bool(fault.family),
    ]
    # Known crashes cut no group off, and known failures are not run twice.
    known = Path(__file__).parents[1] / "known-failures" / f"{fault.backend.split(',')[0]}.toml"
    command = [sys.executable, "-m", "opsweep", "run", backend, f"--report-dir={report}", *narrowing]
    subprocess.run([*command, *[f"--known-failures={known}"] * (not requirements)], capture_output=True)
    results = load_results(report)
    if not results["backends"]:
        sys.exit(json.dumps(results["problems"]))
    [ran] = results["backends"].values()
    verdicts = {}
    for group in plan_groups(
        Selection(**{key: results["selection"][key] for key in ("ops", "dtypes", "families")})
    ):
        in_order = unpack_verdicts(ran["groups"].get(group.name, ("", ""))[1])
        verdicts.update(zip(group.cases().ids(), in_order, strict=False))
    return verdicts, ran["description"]["version"].split("-")[0]


def look_for(fault, options):
    old, old_version = verdicts_on(fault, fault.old, options)
    conditions = list(map(parse_condition, fault.when))
    failing = [
        case_id
        for case_id, verdict in old.items()
        if verdict in fault.verdicts
        and all(each.holds(traits_of(parse_case(case_id))) for each in conditions)
    ]
    new_version = ""
    if fault.new:
        new, new_version = verdicts_on(fault, fault.new, options)
        failing = [case_id for case_id in failing if new[case_id] == "pass"]
    example = f"`{min(failing, key=len)}`" if failing else "NOT FOUND"
    print(f"| {fault.name} | {old_version} | {new_version} | {len(failing):,} | {example} |", flush=True)
    return bool(failing)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", help="only the faults whose names start like this")
    parser.add_argument("--python", default="python3.10", help="for the releases that need NumPy 1")
    parser.add_argument("--folder", type=Path, default=Path("build/releases"), help="where to install them")
    options = parser.parse_args()
    options.folder = options.folder.resolve()
    print("| Fault | Fails on | Passes on | Cases | One of them |\n|---|---|---|--:|---|")
    found = [
        look_for(fault, options) for fault in FAULTS if fault.name.startswith(tuple(options.names) or "")
    ]
    print(f"\n{sum(found)} of {len(found)} found")
    return 0 if found and all(found) else 1


if __name__ == "__main__":
    sys.exit(main())
