"""A case in the layout of ONNX's own backend tests, which engine teams already run."""

from importlib.util import find_spec

from opsweep.backend import Unsupported
from opsweep.backends.engines.base import earlier_inputs
from opsweep.backends.engines.onnx_backend import ONNX_CONVENTIONS, OPSET, least_opset
from opsweep.findings.writing.reproducer import MAX_ELEMENTS
from opsweep_cases.case_list import configuration_of
from opsweep_cases.data.inputs import Inputs
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case
from opsweep_references.conventions import for_graphs
from opsweep_references.operators import evaluate

# Each under its own name, and as a graph's nodes look it up.
_IN_FORCE = {
    key: 0
    for each in ONNX_CONVENTIONS
    for key in (each.name, *for_graphs(each.name, each.ops, each.dtypes, 0))
}


def onnx_files(case_id: str, seed: int, described_opset: str) -> dict[str, bytes]:
    """By path. There are none without the onnx package, or for a case that is large or is not ONNX's."""
    case, opset = parse_case(case_id), int(described_opset) if described_opset.isdecimal() else OPSET
    opset = case.variant.opset or OPERATORS[case.op].own_opset(case.params) or max(opset, least_opset(case))
    if not find_spec("onnx") or configuration_of(case).elements > MAX_ELEMENTS:
        return {}
    from opsweep.backends.engines.onnx_lowering import OnnxModel, tensor_bytes
    from opsweep.backends.engines.onnx_schemas import check_onnx

    try:
        check_onnx(case, opset)
    except Unsupported:
        return {}
    inputs = Inputs([case], seed).of(0)
    model = OnnxModel([(case, inputs)], opset)
    files = {"model.onnx": model.proto.SerializeToString()}
    for number, (feeds, values) in enumerate(
        zip(model.runs, [earlier_inputs(case, inputs), inputs], strict=False)
    ):
        outputs = {
            name: evaluate(own.op, values, own.params, _IN_FORCE)
            for name, own in [("y0", case), *model.unjudged]
        }
        for side, tensors in (("input", feeds), ("output", outputs)):
            for at, (name, array) in enumerate(tensors.items()):
                files[f"test_data_set_{number}/{side}_{at}.pb"] = tensor_bytes(name, array)
    return files
