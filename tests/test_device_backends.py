"""Our own kernels on real devices, and the guards around anyone's."""

import ctypes
import importlib.util
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from opsweep import Case, parse_case
from opsweep.backends.cuda.source import SOURCE_FILES, module_options, vector_width
from opsweep.backends.device.base import OUTPUT_POISON, Tensor
from opsweep.backends.device.kernels import plan_unless_empty
from opsweep.backends.device.launches import can_pack, pack
from opsweep.backends.device.layout import BatchLayout
from opsweep.backends.device.planner import (
    GENERAL_OPS,
    PLAN_HEADER,
    broadcast_axes,
    merge,
    plan_launch,
    squeeze,
)
from opsweep.backends.geometry import contiguous
from opsweep.backends.opencl.kernels import OpenCLKernels
from opsweep.judging.batch_cache import in_running_order
from opsweep.memory.arena import INPUT_POISON, Arena
from opsweep.memory.guarded_inputs import GuardedInputs
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import FIRST_OPS, OPERATORS, output_dtype, output_shape
from support import OPSWEEP, ROOT, need, need_program, run_command

BACKENDS = ROOT / "tests" / "backends"
POCL = "--backend=opencl,target=portable"
KERNEL_OPS = (*FIRST_OPS, "transpose", "reduce_sum")
KERNELS = f"--op={','.join(KERNEL_OPS)}"
DEFINED = "-m=not large and not undefined"
GROUP = ("--op=add", "--dtype=float32", "--family=broadcast", "-k=not rank5up")


@pytest.fixture
def gpu():
    need("cupy")
    if subprocess.run([need_program("nvidia-smi")], capture_output=True).returncode:
        pytest.skip("there is no NVIDIA GPU")


def assert_all_that_is_declared_passes(run):
    [backend] = run.results["backends"].values()
    assert run.status == 0
    assert run.counts().keys() == {"pass", "unsupported"}
    assert list(backend["reasons"]["unsupported"]) == ["it is not among its supported_operators"]
    assert run.counts()["pass"] > 4000


def test_numpy_passes_everything(sweep):
    run = sweep("--backend=numpy", "--depth=quick", "-m=not large", "--enable-tag=undefined", "--seed=11")
    assert run.status == 0
    assert list(run.counts()) == ["pass"]
    assert run.counts()["pass"] > 14_000


def test_our_opencl_kernels_pass_all_that_they_declare(sweep):
    assert_all_that_is_declared_passes(sweep(POCL, KERNELS, "--depth=quick", DEFINED, "--seed=11"))


@pytest.mark.gpu
def test_our_cuda_kernels_pass_all_that_they_declare(sweep, gpu):
    run = sweep("--backend=cuda", KERNELS, "--depth=quick", DEFINED, "--enable-tag=long", "--seed=11")
    assert_all_that_is_declared_passes(run)


def test_the_planner_squeezes_and_merges():
    shapes = [(1, 2, 3, 4, 5), (1, 2, 3, 1, 1)]
    axes = broadcast_axes(shapes[0], [(shape, contiguous(shape).strides) for shape in shapes])
    assert merge(squeeze(axes)) == [(20, (1, 0)), (6, (20, 1))]


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        ("after", "memory", "wrote past the end of the output, first at byte 36"),
        ("input", "memory", "changed input 1"),
        ("neighbour", "memory", "wrote past the end of the output"),
        ("unwritten", "wrong-value", "3 of them were never written"),
        ("stray-read", "wrong-value", "3 of them changed when only the bytes outside the inputs did"),
    ],
)
def test_a_stray_access_is_blamed_on_its_own_case(sweep, fault, verdict, words):
    run = sweep(f"--backend={BACKENDS}/stray_kernels.py:Stray,fault={fault}", *GROUP)
    assert run.verdicts == {"add/float32/3x1,1x3": verdict}
    assert words in run.failures[0]["message"]


# With POCL_MEMORY_LIMIT=1, PoCL has 1 GiB and allows a quarter of it to one buffer.
TOO_MUCH_FOR_ONE_BUFFER = "--case=add/float32/33554437,33554437"


def test_tensors_that_fit_a_device_one_by_one_run_on_it(sweep):
    env = {**os.environ, "POCL_MEMORY_LIMIT": "1"}
    run = sweep(POCL, TOO_MUCH_FOR_ONE_BUFFER, "--case=add/float32/67108869,1", env=env)
    assert run.counts() == {"pass": 1, "unsupported": 1}
    assert "CL_DEVICE_MAX_MEM_ALLOC_SIZE" in str(run.results["backends"].values())


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_guard_band_that_two_buffers_hold_is_checked_in_both(sweep, side):
    env = {**os.environ, "POCL_MEMORY_LIMIT": "1"}
    run = sweep(
        f"--backend={BACKENDS}/stray_kernels.py:BesideItsBuffer,side={side}", TOO_MUCH_FOR_ONE_BUFFER, env=env
    )
    assert run.counts() == {"memory": 1}
    assert run.failures[0]["message"].startswith("wrote")


@pytest.mark.parametrize("size", [100, 1 << 27])
def test_guards_hold_for_small_and_for_huge_tensors(size):
    def damage(tensor, byte):
        arena = Arena([size, 100])
        arena.seal(writable={1})
        arena.bytes[arena.offsets[tensor] + byte] = 0
        return {number: message.split(" {}")[0] for number, message in arena.damage().items()}

    assert damage(0, 50) == {0: "changed"}
    assert damage(0, -1) == {0: "wrote 1 bytes before the start of"}
    assert damage(1, 100) == {1: "wrote past the end of"}
    assert damage(1, 99) == {}


def test_the_opencl_example(sweep):
    run = sweep(
        f"--backend={ROOT}/examples/opencl_kernel.py:Add", "--op=add", "--dtype=float32", "-m=not large"
    )
    assert run.status == 0
    assert run.counts()["pass"] > 8000


@pytest.mark.gpu
def test_the_cuda_example(sweep, gpu):
    options = ("--op=add", "--dtype=float32", "-m=not large", "--enable-tag=long")
    run = sweep(f"--backend={ROOT}/examples/cuda_kernel.py:Add", *options)
    assert run.status == 0
    assert run.counts()["pass"] > 8000


def test_our_opencl_kernels_under_oclgrind(sweep, tmp_path):
    prefix = Path(need_program("oclgrind")).resolve().parents[1]
    [driver] = prefix.glob("lib*/**/oclgrind/liboclgrind-rt-icd.so")
    (tmp_path / "oclgrind.icd").write_text(str(driver))

    def complaints(backend, *options):
        log = tmp_path / f"{backend}.log"
        env = {
            **os.environ,
            "OCL_ICD_VENDORS": str(tmp_path),
            "OCLGRIND_LOG": str(log),
            "PYOPENCL_NO_CACHE": "1",
        }
        run = sweep(f"--backend={BACKENDS}/exact_opencl.py:{backend},target=oclgrind", *options, env=env)
        return run, log.read_text()

    assert "Invalid read" in complaints("ReadsTooFar", "--case=add/float32/9,9")[1]
    run, log = complaints("Exact", KERNELS, "--depth=quick", DEFINED, "-k=not big")
    assert log == ""
    assert_all_that_is_declared_passes(run)


@pytest.mark.gpu
def test_our_cuda_kernels_under_compute_sanitizer(tmp_path, gpu):
    def check(backend, *options):
        sanitizer = [need_program("compute-sanitizer"), "--error-exitcode=9"]
        command = [*OPSWEEP, "run", "--in-process", f"--backend={BACKENDS}/exact_cuda.py:{backend}", *options]
        return run_command([*sanitizer, *command], tmp_path)

    assert "Invalid __global__ read" in check("ReadsTooFar", "--case=add/float32/9,9").output
    run = check("Exact", "--depth=quick", "-m=not large", "--enable-tag=long")
    assert "ERROR SUMMARY: 0 errors" in run.output
    assert run.status == 0


def every_cuda_module():
    modules = set()
    for group in plan_groups(Selection("quick", KERNEL_OPS)):
        if OPERATORS[group.op].edition_for(group.dtypes) != OPERATORS[group.op].edition:
            continue
        for case in group.cases():
            inputs = [
                Tensor(0, 0, *contiguous(shape)[:2], dtype)
                for shape, dtype in zip(case.shapes, case.dtypes, strict=True)
            ]
            output = Tensor(0, 0, *contiguous(output_shape(case))[:2], output_dtype(case))
            if output.size:
                launch = plan_launch(case, inputs, output, vector_width=4)
                modules.add(module_options(launch.kernel, [tensor.dtype for tensor in launch.tensors]))
    return sorted(modules)


@pytest.fixture
def nvrtc():
    """Compiles CUDA source without a GPU, and gives the log if that fails."""
    need("nvidia")
    folders = importlib.util.find_spec("nvidia").submodule_search_locations
    paths = sorted(
        path
        for folder in folders
        for path in Path(folder).glob("*/lib/libnvrtc*.so.*")
        if ".alt" not in path.name
    )
    if not paths:
        pytest.skip("nvidia-cuda-nvrtc is not installed")
    library = [ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL) for path in paths][-1]

    def compile_(source, options):
        program, size = ctypes.c_void_p(), ctypes.c_size_t()
        assert (
            library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"module.cu", 0, None, None)
            == 0
        )
        words = [word.encode() for word in (*options, "--gpu-architecture=sm_80")]
        failed = library.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words))
        library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value)
        library.nvrtcGetProgramLog(program, log)
        library.nvrtcDestroyProgram(ctypes.byref(program))
        return f"{options}: {log.value.decode()}" if failed else ""

    return compile_


def test_every_cuda_kernel_compiles(nvrtc):
    source = "\n".join(path.read_text() for path in SOURCE_FILES)
    modules = every_cuda_module()
    assert len(modules) > 140
    assert "error" in nvrtc(source, module_options("bitwise_and", ["float32"] * 3))
    with ThreadPoolExecutor(2) as threads:
        assert [log for log in threads.map(lambda options: nvrtc(source, options), modules) if log] == []
    example = (ROOT / "examples" / "cuda_kernel.py").read_text().split('"""')[3]
    assert "__global__" in example
    assert nvrtc(example, ()) == ""


def test_tensor_strides_within_a_broadcast():
    tensor = Tensor(None, 0, (3, 1), (1, 1), "int8")
    assert tensor.strides_within((2, 3, 4)) == np.broadcast_to(np.zeros((3, 1), np.int8), (2, 3, 4)).strides


def test_the_planner_and_the_kernels_number_the_operators_alike():
    assert re.findall(r"\bOP_(\w+)", PLAN_HEADER.read_text()) == [op.upper() for op in GENERAL_OPS]


def test_the_launches_of_a_whole_batch_are_those_of_each_case():
    """In running order, so that plans made for one operator and dtype are used for the next."""
    shared = plan_groups(
        Selection("full", ("add", "less", "strided_slice"), families=("vector_tails", "layouts", "aliasing"))
    )
    compared = 0
    for group in in_running_order(shared + plan_groups(Selection("quick", KERNEL_OPS))):
        if group.family in ("big", "large"):
            continue
        cases = group.cases()
        layout = BatchLayout(cases, GuardedInputs(cases, read_into=len))
        if not can_pack(cases, layout):
            continue
        width = vector_width((layout.output_dtypes[0], *group.dtypes))
        expected = []
        for case, (inputs, output) in zip(cases, layout.tensors(None), strict=True):
            if output.size:
                own = plan_launch(case, inputs, output, width)
                expected.append(own._replace(tensors=[tensor.offset for tensor in own.tensors]))
        kernel, _, _, offsets, *numbers, plans = pack(cases, layout, None, plan_unless_empty, width)
        packed = zip(*numbers, offsets.tolist(), map(bytes, plans), strict=True)
        assert [(kernel, *launch) for launch in packed] == expected, group.name
        compared += len(expected)
    assert compared > 5000


def test_a_device_backend_runs_cases_that_are_made_by_hand():
    backend = OpenCLKernels()
    for shape in ((2, 3), (4, 1, 3)):
        a, b = np.arange(np.prod(shape), dtype=np.int32).reshape(shape), np.array([10, 20, 30], np.int32)
        case = Case("mine", "add", (shape, (3,)), ("int32", "int32"), {})
        assert np.array_equal(backend.run(case, [a, b]), a + b)


def test_a_write_to_any_byte_outside_the_outputs_is_seen():
    cases = [parse_case(f"add/int8/{shapes}") for shapes in ("1,1", "0,1", "64,1", "65,65")]
    inputs = GuardedInputs(cases, read_into=len)
    layout = BatchLayout(cases, inputs)
    arena = layout.arena
    allowed = {arena.offsets[tensor] + at for tensor in layout.outputs for at in range(arena.sizes[tensor])}
    for byte in range(len(arena.bytes)):
        layout.fill(INPUT_POISON, OUTPUT_POISON)
        arena.bytes[byte] ^= 1
        written = arena.bytes.tobytes()
        assert bool(layout.damage()) == (byte not in allowed), byte
        assert arena.bytes.tobytes() == written
