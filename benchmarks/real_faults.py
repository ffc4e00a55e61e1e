"""The faults of real releases that real_releases.py looks for, and what makes a case one of each kind."""

from dataclasses import dataclass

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
    data: str = ""  # the kind of data, if it takes one
    tag: str = ""  # one that is off by default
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
    Fault(
        "onnxruntime: a dilated max_pool with SAME padding",
        "onnxruntime",
        "max_pool",
        ("dilation >= 2", "same_padding"),
        ("wrong-shape",),
    ),
    Fault(
        "onnxruntime-29629: average_pool counts what ceil_mode adds",
        "onnxruntime",
        "average_pool",
        ("overhang", "count_include_pad"),
        old=onnxruntime("1.25.1"),
        new=onnxruntime("1.32.0"),
    ),
    Fault(
        "onnxruntime-26288: reduce_sum_square over no axis",
        "onnxruntime",
        "reduce_sum_square",
        ("noop_flag", "reduced_axes = 0", "not empty"),
        old=onnxruntime("1.22.0"),
        new=onnxruntime("1.25.1"),
    ),
    Fault(
        "onnxruntime-27686: integer division by zero",
        "onnxruntime",
        "div",
        ("b_elements = 1",),
        ("crash",),
        dtype="int8",
        data="undefined",
        tag="undefined",
        old=onnxruntime("1.22.1"),
        new=onnxruntime("1.25.0"),
    ),
    Fault(
        "opencv: gather_nd at a negative index",
        "opencv",
        "gather_nd",
        ("tuple_length >= 2",),
        data="negative",
    ),
    Fault("opencv: trilu of a tall matrix", "opencv", "trilu", ("tall", "upper", "diagonal = 0")),
    Fault("opencv: a cast to int8 saturates", "opencv", "cast", ("to = int8",), dtype="int16"),
    Fault(
        "opencv-5.1: reduce_sum of an empty axis raises",
        "opencv",
        "reduce_sum",
        ("terms = 0", "not empty"),
        ("error",),
        new=opencv("5.0.0.93"),
    ),
    Fault("opencv: hardmax before opset 13", "opencv", "hardmax", ("flattens",)),
    Fault(
        "opencv: max_pool with indices and SAME_LOWER",
        "opencv",
        "max_pool",
        ("with_indices", "auto_pad = same_lower", "output = 0"),
    ),
    Fault(
        "openvino-35829: int32 mod through float32",
        "openvino,route=onnx",
        "mod",
        (),
        family="values",
        dtype="int32",
    ),
    Fault(
        "openvino: quantize_linear adds the zero point first",
        "openvino,route=onnx",
        "quantize_linear",
        ("has_zero_point",),
        data="ties",
    ),
    Fault(
        "openvino: int32 reduce_max through float32",
        "openvino,route=onnx",
        "reduce_max",
        ("terms >= 2",),
        dtype="int32",
        data="edges",
    ),
    Fault(
        "openvino-20848: conv_transpose with SAME_UPPER",
        "openvino,route=onnx",
        "conv_transpose",
        ("auto_pad = same_upper", "window_stride = 2", "not output_shape"),
        ("wrong-shape",),
        old=bare("openvino==2025.2.0", *ONNX, "protobuf"),
        new=bare("openvino==2025.4.1", *ONNX, "protobuf"),
    ),
    Fault(
        "tensorflow-60815: a quantised add with a tiny output scale",
        "litert",
        "quantized_add",
        ("gain_bits >= 19",),
        ("crash",),
        dtype="int8",
    ),
    Fault(
        "pytorch-193754: bfloat16 floor_div in the vector body",
        "torch",
        "floor_div",
        ("inner >= 2",),
        dtype="bfloat16",
    ),
    Fault(
        "ncnn-3924: a vector added to a matrix",
        "ncnn",
        "add",
        ("a_rank = 2", "b_rank = 1", "b_broadcast_outer", "b_elements >= 2"),
        old=bare("ncnn==1.0.20230223"),
        new=bare("ncnn==1.0.20230816"),
    ),
    Fault(
        "onnxruntime: a transpose before a product with a vector",
        "onnxruntime",
        "graph",
        ("with_transpose", "with_matmul", "vector_factor"),
        family="graph_movement",
    ),
    Fault(
        "onnxruntime-32413: an identity times a quotient of constants",
        "onnxruntime",
        "graph",
        ("with_identity", "with_div", "with_mul"),
        ("error",),
        "graph_structure",
    ),
    Fault(
        "opencv: a bias of rank 3 after a product of matrices",
        "opencv",
        "graph",
        ("with_matmul", "with_add", "operand_adds_axes", "not vector_factor", "output_rank >= 3"),
        ("error",),
        "graph_operands",
    ),
    Fault(
        "openvino: a scale along an image's axis before a convolution",
        "openvino,route=onnx",
        "graph",
        ("first_node = mul", "last_node = conv"),
        family="graph_operands",
    ),
)
