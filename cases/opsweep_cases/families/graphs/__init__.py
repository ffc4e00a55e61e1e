"""The families of graphs. Each file names the rewrites that it is for, in the optimisers' own words.

The lists of passes are ONNX Runtime's graph transformers, OpenVINO's common transformations, OpenCV's
graph fusions and ONNX simplifier, XNNPACK's subgraph optimiser, and XLA's algebraic simplifier.
"""

from opsweep_cases.families.graphs import algebra, movement, operands, pairs, quantised, spelt_out, structure

GRAPH_FAMILIES = {
    "graph_pairs": pairs.FAMILY.case_sets,
    "graph_operands": operands.FAMILY.case_sets,
    "graph_movement": movement.FAMILY.case_sets,
    "graph_algebra": algebra.FAMILY.case_sets,
    "graph_structure": structure.FAMILY.case_sets,
    "graph_spelt_out": spelt_out.FAMILY.case_sets,
    "graph_quantised": quantised.FAMILY.case_sets,
}
