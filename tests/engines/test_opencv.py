import importlib.util
import os
import traceback
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from opsweep import Unsupported
from opsweep_cases.parse import parse_case
from support import ROOT, need

KNOWN = f"--known-failures={ROOT / 'known-failures/opencv.toml'}"
ADD = "--case=add/float32/2x3,3"


@pytest.fixture(autouse=True)
def _installed():
    need("cv2")
    need("onnx")


@pytest.fixture
def with_pocl(tmp_path):
    """An environment in which OpenCV finds the OpenCL driver that comes with pyopencl."""
    need("pocl_binary_distribution")
    libraries = Path(importlib.util.find_spec("pyopencl").origin).with_name(".libs")
    (tmp_path / "pocl.icd").write_text(f"{next(libraries.glob('libpocl*'))}\n")
    return os.environ | {
        "OPENCV_OPENCL_RUNTIME": str(next(libraries.glob("libOpenCL*"))),
        "OPENCV_OPENCL_DEVICE": ":CPU:",
        "OCL_ICD_VENDORS": str(tmp_path),
    }


def test_variants_and_awkward_shapes_run_on_the_cpu(sweep):
    cases = [
        "sub/float32/2x3x4,2x1x4",
        "sub/int64/scalar,scalar",
        "sub/float32/0x3,1",
        "sub/float32/2x3,3/constants=0,1",
        "sub/float32/1x5,3x5/after=3x1,1x1",
        "sub/float32/2x3x9,2x3x9/layouts=fortran,strided",
        "chain/float32/2x3x4x5,scalar,scalar/pow/mul/constants=1,2",
        "strided_slice/bfloat16/5/1:4:2/bounds=runtime",
        "strided_slice/int8/4x5/1:3:1,4:0:-2/axes=negative",
    ]
    run = sweep("--backend=opencv", *(f"--case={case}" for case in cases))
    assert run.status == 0, run.output
    backend = run.results["backends"]["opencv"]
    assert version("opencv-python-headless").startswith(backend["description"]["version"] + ".")
    assert backend["counts"] == {"pass": len(cases)}
    assert backend["ran_on"] == {"OCV/CPU": len(cases)}


def test_an_opencl_target_that_the_graph_engine_ignores_is_a_fallback(sweep, with_pocl):
    run = sweep("--backend=opencv,target=opencl", ADD, f"{ADD}/constants=0,1", KNOWN, env=with_pocl)
    assert run.status == 1
    assert run.counts() == {"fallback": 2}


@pytest.mark.parametrize(
    ("target", "hint"), [("opencl", "no OpenCL device"), ("cuda", "no CUDA target"), ("opencll", "opencl")]
)
def test_a_missing_or_misspelt_target_stops_the_run(sweep, target, hint):
    run = sweep(
        f"--backend=opencv,target={target}", ADD, env=os.environ | {"OPENCV_OPENCL_RUNTIME": "disabled"}
    )
    assert run.status != 0
    assert hint in run.output


def test_generated_cases_find_pow_by_a_lone_exponent_of_higher_rank(sweep):
    run = sweep("--backend=opencv", "--family=broadcast", "--op=pow", "--dtype=float32", KNOWN)
    assert run.status == 0, run.output
    assert run.verdicts["pow/float32/3,1x1"] == "wrong-value"


@pytest.mark.parametrize(
    ("case", "opset"),
    [
        ("strided_slice/float32/5x4/1:2:1+shrink", 12),
        ("greater/float32/3,3", 12),
        ("gather/float32,int64/5,2/constants=1", 12),
        ("add/int8/3,3", 18),
        ("reduce_sum/float32/2x3/noop_with_empty_axes=1", 18),
        ("strided_slice/float32/5/0:0:1+ellipsis/bounds=runtime", 12),
    ],
)
def test_opencv_4_is_given_what_it_imports_in_the_older_opset_that_says_it(case, opset):
    from opsweep.backends.engines.opencv_4 import check_4x, opset_4x

    check_4x(parse_case(case))
    assert opset_4x(parse_case(case)) == opset


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("bitwise_or/int32/3,3", "no layer for BitwiseOr"),
        ("add/int16/3,3/constants=1", "no constant of int16"),
        ("strided_slice/float32/5/1:3:1/bounds=runtime", "bounds only as constants"),
    ],
)
def test_opencv_4_is_spared_what_it_cannot_import(case, reason):
    from opsweep.backends.engines.opencv_4 import check_4x

    with pytest.raises(Unsupported, match=reason):
        check_4x(parse_case(case))


def test_a_classic_dump_gives_each_case_its_layers_and_their_targets():
    from opsweep.backends.engines.opencv import layers_in_dump

    # In the form that OpenCV 4 prints: a constant, a plain layer, two fused ones and an output.
    dump = r"""digraph G {
        "c1_2" [label="c1_2\nConst\noutput: 1 x 1\lOCV/CPU\n" fillcolor="#ffffb3" shape=box]
        "onnx_node!c1_3_Pow" [label="onnx_node!c1_3_Pow\nNaryEltwise\noutput: 2 x 3\lOCV/CUDA\n" shape=box]
        "cluster_0" [label="{onnx_node!c12_4_Pow\nPower\n | onnx_node!c12_5_Mul\nScale\nOCV/CPU\n }"]
        "y12" [label="y12\nIdentity\noutput: 2 x 3\lCUDA/CUDA\n" fillcolor="#fdb462" shape=box]
        "cluster_0" -> "y12"
    }"""
    assert list(layers_in_dump(dump)) == [
        (1, "NaryEltwise", "OCV/CUDA"),
        (12, "Power", "OCV/CPU"),
        (12, "Scale", "OCV/CPU"),
        (12, "Identity", "CUDA/CUDA"),
    ]


def test_a_layer_that_a_cuda_net_leaves_to_the_cpu_is_a_fallback():
    from opsweep.backends.engines.opencv import _TARGETS, OpenCV

    # From OpenCV 4.14 on a GPU, less the colours: pow then mul, a slice, and a slice with a step.
    dump = r"""digraph G {
        "onnx_node!c0_4_Pow" [label="onnx_node!c0_4_Pow\nNaryEltwise\noutput: 2 x 3\lOCV/CUDA\n" shape=box]
        "c0_3" [label="c0_3\nConst\noutput: 1 x 1\lCUDA/CUDA\n" shape=box]
        "onnx_node!c0_5_Mul" [label="onnx_node!c0_5_Mul\nNaryEltwise\noutput: 2 x 3\lCUDA/CUDA\n" shape=box]
        "onnx_node!c1_6_Slice" [label="onnx_node!c1_6_Slice\nSlice\noutput: 2 x 2\lCUDA/CUDA\n" shape=box]
        "onnx_node!c2_6_Slice" [label="onnx_node!c2_6_Slice\nSlice\noutput: 3 x 1\lOCV/CUDA\n" shape=box]
        "y0" [label="y0\nIdentity\noutput: 2 x 3\lCUDA/CUDA\n" shape=box]
        "y1" [label="y1\nIdentity\noutput: 2 x 2\lCUDA/CUDA\n" shape=box]
        "y2" [label="y2\nIdentity\noutput: 3 x 1\lCUDA/CUDA\n" shape=box]
    }"""
    backend = OpenCV()
    backend.device, backend._target, backend._is_classic = "cuda", _TARGETS["cuda"], True
    chain, plain, stepped = backend._places(SimpleNamespace(dump=lambda: dump), 3)
    assert plain == "CUDA/CUDA"
    assert repr(chain).startswith("Fallback('the NaryEltwise layer")
    assert repr(stepped).startswith("Fallback('the Slice layer")


def test_an_error_does_not_keep_its_net_alive():
    import cv2

    from opsweep.backends.engines.opencv import OpenCV

    case = parse_case("equal/bool/9,9")
    [error] = OpenCV().run_batch([case], [[np.ones(9, bool)] * 2])
    assert isinstance(error, cv2.error)
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    assert "__call__" in [frame.f_code.co_name for frame in frames]
    assert not any(
        isinstance(getattr(each, "net", each), cv2.dnn.Net)
        for frame in frames
        for each in frame.f_locals.values()
    )
