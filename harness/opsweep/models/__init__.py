"""`--model`: the cases of a user's ONNX model, and how much of it a run covered."""
