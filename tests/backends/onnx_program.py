"""A program that asks for ONNX models, written from docs/protocol.md. Its argument adds to its greeting."""

import json
import math
import os
import sys

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

EXTRA = json.loads(sys.argv[1])
requests, replies = sys.stdin.buffer, sys.stdout.buffer


def send(message, payload=b""):
    text = json.dumps(message).encode() if message else b""
    replies.write(len(text).to_bytes(4, "little") + text + payload)
    replies.flush()


def read_feed(feed):
    size = math.prod(feed["shape"]) * np.dtype(feed["dtype"]).itemsize
    return np.frombuffer(requests.read(size), feed["dtype"]).reshape(feed["shape"])


def read_case(case):
    model = onnx.load_from_string(requests.read(case["model_bytes"]))
    return model, [{feed["name"]: read_feed(feed) for feed in run} for run in case["runs"]]


def answer(case, model, runs):
    send(None)
    if case["id"] == EXTRA.get("dies_in"):
        os.abort()
    evaluator = ReferenceEvaluator(model)
    return np.asarray([evaluator.run(None, feeds)[0] for feeds in runs][0 if "stale" in EXTRA else -1])


send({"type": "hello", "protocol": 1, "onnx_opset": 18, **EXTRA})
while prefix := requests.read(4):
    batch = json.loads(requests.read(int.from_bytes(prefix, "little")))
    loaded = [(case, *read_case(case)) for case in batch["cases"]]
    outputs = [answer(*each) for each in loaded]
    sent = [each.tobytes()[: case["max_bytes"]] for each, case in zip(outputs, batch["cases"], strict=True)]
    results = [
        {"dtype": each.dtype.name, "shape": each.shape, "bytes": len(data)}
        for each, data in zip(outputs, sent, strict=True)
    ]
    size = sum(map(len, sent))
    results += results[:1] * ("extra" in EXTRA)
    send({"type": "results", "batch": batch["batch"], "bytes": size, "results": results}, b"".join(sent))
