"""Two of the first release's known failures were our own mistakes."""

import numpy as np
import pytest

from opsweep_cases.parse import parse_case
from opsweep_references.operators import REFERENCES, evaluate
from support import need

QUANTIZED = (
    "quantized_prelu/uint8/44x1,1/x_scale=1/x_offset=100/slope_scale=1:2"
    "/slope_offset=128/out_scale=32/out_offset=10"
)


def test_a_vector_slope_follows_the_channels_only_where_it_fits_them():
    convention, slope = {"vector-slope-follows-channels": 0}, np.float32([2, 3])
    assert evaluate("prelu", [-np.ones((1, 2, 2), "f"), slope], {}, convention).tolist() == [
        [[-2, -2], [-3, -3]]
    ]
    assert evaluate("prelu", [-np.ones((1, 2, 2), "f"), slope], {}).tolist() == [[[-2, -3], [-2, -3]]]
    assert evaluate("prelu", [-np.ones((1, 1, 2), "f"), slope], {}, convention).tolist() == [[[-2, -3]]]


# With a step of 32 and an offset of 10: 12 is 0.375 of a step, and 4 is 0.125.
@pytest.mark.parametrize(("x", "accepted"), [(112, [10, 11]), (104, [10])])
def test_a_second_rounding_moves_only_a_result_near_a_tie(x, accepted):
    def codes(conventions):
        inputs, params = [np.uint8([x]), np.uint8([0])], parse_case(QUANTIZED).params
        accepts = REFERENCES["quantized_prelu"].accepts
        return [code for code in range(8, 14) if accepts(inputs, params, conventions, np.uint8([code]))]

    assert (codes({}), codes({"requantize-may-round-twice": 0})) == ([10], accepted)


@pytest.mark.parametrize(
    ("backend", "module", "witness"),
    [("openvino", "openvino", "prelu/float32/3x3x3,3/constants=1"), ("litert", "ai_edge_litert", QUANTIZED)],
)
def test_a_file_of_format_1_that_lists_one_stays_green(sweep, tmp_path, backend, module, witness):
    need(module)
    (tmp_path / "known.toml").write_text(f'[[failure]]\nreason = "Listed."\nwitness = "{witness}"\n')
    run = sweep(f"--backend={backend}", f"--case={witness}", "--known-failures=known.toml")
    assert (run.status, run.counts()) == (0, {"pass": 1})
    assert any("which opsweep now accepts" in each for each in run.results["notices"])


def test_on_a_backend_without_the_convention_a_fix_is_still_news(sweep, tmp_path):
    (tmp_path / "known.toml").write_text(f'[[failure]]\nreason = "Listed."\nwitness = "{QUANTIZED}"\n')
    assert sweep("--backend=numpy", f"--case={QUANTIZED}", "--known-failures=known.toml").status == 1
