"""Writes docs/faults-found.md, and a page for each engine in docs/faults, from the known failures.

    python benchmarks/faults_found.py

A test fails while the pages are out of date.
"""

from pathlib import Path

from opsweep.known.reading import parse_known_failures
from opsweep.known.rule import KINDS
from opsweep.results.wording import KIND_TITLES

ROOT = Path(__file__).resolve().parent.parent
# By the name of their file. The others are more paths or releases of these, and share some of their faults.
ENGINES = {
    "onnxruntime": "ONNX Runtime",
    "opencv": "OpenCV",
    "openvino": "OpenVINO",
    "litert": "LiteRT",
    "ncnn": "ncnn",
    "tract": "tract",
    "mnn": "MNN",
    "torch": "PyTorch",
    "jax": "JAX",
    "cupy": "CuPy",
    "array-api": "MLX and array-api-strict",
    "acl": "Arm Compute Library",
}
OTHERS = {
    "onnxruntime-webgpu": "ONNX Runtime on WebGPU",
    "opencv-4": "OpenCV 4, on the CPU and CUDA",
    "openvino-gpu": "OpenVINO on a GPU",
    "ncnn-vulkan": "ncnn on Vulkan",
}

INDEX = """# Faults found

Not every failure is a fault. Each [known failure](known-failures.md) has one of three kinds, which are
model-labelled:

- A **fault** breaks the engine's own specification, or ONNX's. So does a crash, or a valid case that it
  refuses unannounced.
- A **limit** is one that the engine documents.
- An **open** matter is one that no specification settles, such as `max(NaN, 1)`.

These are counts of causes. A rule whose reason begins "The same" counts with the one before it. Some causes
were traced in the engine's source, and the rest inferred from its results, so two of them may yet be one.

{}

More paths and releases of those engines, which repeat some of their faults and are not in the total:

{}

`benchmarks/faults_found.py` writes these pages from [known-failures/](../known-failures).
"""
PAGE = """# {}

From [{name}.toml](../../known-failures/{name}.toml). `opsweep show ID` explains a case, and
`opsweep run --backend=NAME --case=ID` writes a script that shows it.
[Faults found](../faults-found.md) explains the kinds.
"""


def causes_in(name):
    """By kind. Each is a list of rules."""
    causes = {kind: [] for kind in KINDS}
    earlier = None
    for rule in parse_known_failures((ROOT / f"known-failures/{name}.toml").read_bytes(), name):
        if not (earlier and earlier.kind == rule.kind and rule.reason.startswith("The same")):
            causes[rule.kind].append([])
        causes[rule.kind][-1].append(earlier := rule)
    return causes


def cell(text):
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;").replace("*", "\\*")


def row(rules):
    first = rules[0]
    reasons = " ".join(cell(rule.reason) + f" <{rule.link}>" * bool(rule.link) for rule in rules)
    where = [
        *(f"`{each.label}`" for each in first.backends),
        cell(str(first.versions or "")).removeprefix("=="),
    ]
    verdicts = ", ".join(dict.fromkeys(verdict for rule in rules for verdict in rule.verdicts)) or "any"
    return f"| {reasons} | `{first.witness}` | {verdicts} | {' '.join(where).strip()} |\n"


def page(name, title):
    text = PAGE.format(title, name=name)
    for kind, causes in causes_in(name).items():
        if causes:
            text += f"\n## {KIND_TITLES[kind]}\n\n| Cause | A case | Verdict | Seen on |\n|---|---|---|---|\n"
            text += "".join(map(row, causes))
    return text


def table(titles, *, with_total):
    counts = {
        f"[{title}](faults/{name}.md)": [*map(len, causes_in(name).values())]
        for name, title in titles.items()
    }
    if with_total:
        counts["Total"] = list(map(sum, zip(*counts.values(), strict=True)))
    rows = [f"| {title} | {' | '.join(map(str, own))} |" for title, own in counts.items()]
    return "\n".join(["| Engine | Faults | Limits | Open |", "|---|--:|--:|--:|", *rows])


def pages():
    """By path."""
    index = INDEX.format(table(ENGINES, with_total=True), table(OTHERS, with_total=False))
    own = {ROOT / f"docs/faults/{name}.md": page(name, title) for name, title in (ENGINES | OTHERS).items()}
    return {ROOT / "docs/faults-found.md": index, **own}


if __name__ == "__main__":
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
