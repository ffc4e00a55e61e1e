"""A case as a script for ncnn."""

from collections.abc import Mapping, Sequence

import numpy as np

from opsweep.backends.engines.ncnn_lowering import NcnnModel
from opsweep.backends.engines.scripts.source import embedded, for_each_run, function, module, spell_runs
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array


class _SpeltModel(NcnnModel):
    """Also writes each layer in the text format."""

    def __init__(self, case: Case, inputs: Sequence[Array]) -> None:
        self.lines: list[str] = []
        self.has_float = False
        super().__init__([(case, inputs)])
        self.lines[:0] = ["7767517", f"{len(self.lines)} {len(self.lines)}"]

    def _layer(
        self, kind: str, bottoms: Sequence[int], params: Mapping[int, int | bytes | Sequence[int]]
    ) -> int:
        top = super()._layer(kind, bottoms, params)
        words = [kind, f"layer{top}", str(len(bottoms)), "1", *(f"blob{each}" for each in (*bottoms, top))]
        for key, value in params.items():
            if isinstance(value, bytes):
                self.has_float = True
                words.append(f"{key}={np.frombuffer(value, np.float32)[0]!s}")
            elif isinstance(value, int):
                words.append(f"{key}={value}")
            else:
                words.append(f"-{23300 + key}={','.join(map(str, (len(value), *value)))}")
        self.lines.append(" ".join(words))
        return top


def script(case: Case, inputs: Sequence[Array], options_off: Sequence[str]) -> str:
    model = _SpeltModel(case, inputs)
    head = ["import tempfile", "", "import ncnn"]
    if model.has_float:
        description = ["This network in the binary format, since the text one cannot spell every float:"]
        description += [f"  {line}" for line in model.lines]
        head = ["import base64", *head, *embedded("PARAM", model.param, description)]
    else:
        head += ["", 'PARAM = b"""\\', *model.lines, '"""']
    # A constant scalar after the first operand is a parameter of its layer.
    weighty = [n for n in sorted(case.variant.constants) if not n or case.shapes[n]]
    if case.op == "prelu":
        weighty = sorted({*weighty, 1})
    load = "load_param_bin" if model.has_float else "load_param"
    extract = [
        "with net.create_extractor() as extractor:",
        "    for blob, values in feeds.items():",
        "        mat = ncnn.Mat(values.shape[::-1])  # ncnn allocates it, with aligned channels",
        "        mat.numpy()[...] = values",
        "        assert extractor.input(blob, mat) == 0",
        f"    status, mat = extractor.extract({model.outputs[0]})",
        '    assert status == 0, f"extract returned {status}"',
        "    output = np.array(mat)",
        "del extractor, mat  # before the network, whose memory they use",
    ]
    body = [
        "net = ncnn.Net()",
        "net.opt.num_threads = 1",
        *(f"net.opt.{option} = False" for option in options_off),
        "weights = " + (" + ".join(f"inputs[{number}].tobytes()" for number in weighty) or 'b""'),
        f"for load, content in (net.{load}, PARAM), (net.load_model, weights):",
        "    with tempfile.NamedTemporaryFile(buffering=0) as file:",
        "        file.write(content)",
        '        assert load(file.name) == 0, f"{load.__name__} failed"',
        *for_each_run(spell_runs(case, inputs, model), extract),
        "return output",
    ]
    return module(head, function("run(inputs)", body))
