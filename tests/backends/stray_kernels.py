"""The example OpenCL kernel, aimed wrongly on `add` of a (3,1) and a (1,3)."""

import runpy
from pathlib import Path

Add = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "opencl_kernel.py"))["Add"]


class BesideItsBuffer(Add):
    """Writes one element into the guard band on one side of its second input."""

    def __init__(self, side):
        super().__init__()
        self.side = side

    def launch(self, case, inputs, output):
        super().launch(case, inputs, output)
        b = inputs[1]
        offset = b.offset - 4 if self.side == "before" else b.offset + 4 * b.size + 100
        firsts = [each._replace(shape=(1,), strides=(1,)) for each in inputs]
        super().launch(case, firsts, b._replace(offset=offset, shape=(1,), strides=(1,)))


class Stray(Add):
    spoil = None

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def launch(self, case, inputs, output):
        a, b = inputs
        if case.shapes != ((3, 1), (1, 3)):
            super().launch(case, inputs, output)
        elif self.fault == "unwritten":
            super().launch(case, inputs, output._replace(shape=(2, 3)))
        elif self.fault == "stray-read":
            super().launch(case, (a, b._replace(offset=b.offset + 4)), output)
        else:
            super().launch(case, inputs, output)
            # "neighbour" clears the guard band, and lands in the next case's output.
            offset = {"after": output.offset + 36, "input": b.offset, "neighbour": output.offset + 192}[
                self.fault
            ]
            self.spoil = case, inputs, output._replace(offset=offset, shape=(1, 1))

    def _download(self, image):
        """The stray write comes last, so that no honest one covers it."""
        if self.spoil:
            (case, inputs, target), self.spoil = self.spoil, None
            super().launch(case, inputs, target._replace(offset=min(target.offset, len(image) - 4)))
        super()._download(image)
