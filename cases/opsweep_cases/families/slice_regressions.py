"""OpenVINO's 25 strided-slice regression cases (openvinotoolkit/openvino, pull request 950).

Its GPU plugin once ignored shrink and sized negative bounds wrongly on these.
"""

from collections.abc import Iterator

from opsweep_cases.case_list import configuration_of
from opsweep_cases.case_set import CaseSet
from opsweep_cases.parse import parse_case

# Each id, less its operator, with the output shape that OpenVINO gives.
REGRESSIONS = (
    ("float32/128x1/0:0:1+new,0:0:1+begin+end,0:0:1+begin+end", (1, 128, 1)),
    ("float32/128x1/0:0:1+begin+end,0:0:1+new,0:0:1+begin+end", (128, 1, 1)),
    ("float32/1x12x100/0:0:1+begin+end,-1:0:1+shrink,0:0:1+begin+end", (1, 100)),
    ("float32/1x12x100/0:0:1+begin+end,9:11:1,0:0:1+begin+end", (1, 2, 100)),
    ("float32/1x12x100/0:0:1+begin+end,1:-1:1,0:0:1+begin+end", (1, 10, 100)),
    ("float32/1x12x100/0:0:1+begin+end,9:8:-1,0:0:1+begin+end", (1, 1, 100)),
    ("float32/1x12x100/0:0:-1+begin+end,9:7:-1,0:0:-1+begin+end", (1, 2, 100)),
    ("float32/1x12x100/0:0:-1+begin+end,7:9:1,0:0:-1+begin+end", (1, 2, 100)),
    ("float32/1x12x100/0:0:-1+begin+end,4:9:2,0:0:-1+begin+end", (1, 3, 100)),
    ("float32/1x12x100/0:0:-1+begin+end,4:10:2,0:0:-1+begin+end", (1, 3, 100)),
    ("float32/1x12x100/0:0:-1+begin+end,9:4:-2,0:0:-1+begin+end", (1, 3, 100)),
    ("float32/1x12x100/0:0:-1+begin+end,10:4:-2,0:0:-1+begin+end", (1, 3, 100)),
    ("float32/1x12x100/0:0:-1+begin+end,11:0:-2,0:0:-1+begin+end", (1, 6, 100)),
    ("float32/1x12x100/0:0:-1+begin+end,-6:-8:-2,0:0:-1+begin+end", (1, 1, 100)),
    ("float32/1x12x100x1x1/0:0:1+begin+end,-1:0:1+shrink,0:0:1+begin+end,0:0:1+shrink", (1, 100, 1)),
    ("float32/2x2x2x2/0:2:1+begin+end,0:2:1+begin+end,0:2:1+begin+end,0:2:1+begin+end", (2, 2, 2, 2)),
    ("float32/2x2x2x2/1:2:1+end,1:2:1+end,1:2:1+end,1:2:1+end", (1, 1, 1, 1)),
    ("float32/2x2x2x2/1:2:1,1:2:1,1:2:1,1:2:1", (1, 1, 1, 1)),
    ("float32/2x2x4x3/0:2:1+begin+end,0:2:1+begin+end,0:4:2+begin+end,0:3:1+begin+end", (2, 2, 2, 3)),
    ("float32/2x2x4x2/1:2:1+end,0:2:1+begin+end,0:4:2+begin,1:2:1", (1, 2, 2, 1)),
    ("float32/1x2x4x2/1:1:1+begin+end,0:2:1+begin+end,0:4:-2+begin+end,0:2:-1+begin+end", (1, 2, 2, 2)),
    ("float32/2x2x4x2/1:1:1+end,0:2:1+begin+end,0:4:-2+begin+end,0:2:-1+begin+end", (1, 2, 2, 2)),
    ("int64/2x2x2x2/0:2:1+begin+end,0:2:1+begin+end,0:2:1+begin+end,0:2:1+begin+end", (2, 2, 2, 2)),
    ("int64/2x2x2x2/1:2:1+end,1:2:1+end,1:2:1+end,1:2:1+end", (1, 1, 1, 1)),
    ("int64/2x2x2x2/1:2:1,1:2:1,1:2:1,1:2:1", (1, 1, 1, 1)),
)


def case_sets(depth: str) -> Iterator[CaseSet]:
    for text, _ in REGRESSIONS:
        case = parse_case(f"strided_slice/{text}")
        yield CaseSet(case.op, case.dtypes, [configuration_of(case)].copy)
