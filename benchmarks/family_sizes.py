"""Prints how many cases each family has at each depth, as the table in docs/cases.md."""

from collections import Counter

from opsweep_cases.case_set import DEPTHS
from opsweep_cases.families import FAMILIES
from opsweep_cases.groups import Selection, plan_groups

PURPOSES = {
    "broadcast": "A wrong dispatch, stride, squeeze or axis merge. Every pair of shapes over {1,3} to "
    "rank 5, again with distinct extents; rank 6; "
    "alternating 1s to rank 7; triples for `where`; Arm's small pairs.",
    "prelu": "A kernel that breaks at vector width 1, and a slope on the wrong axis. "
    "(N,1) and (1,N) to past 64, every slope shape, and `quantized_prelu`.",
    "slice_masks": "A mask that is ignored or misplaced. "
    "Every combination over four positions, on ranks 1 to 6.",
    "slice_bounds": "Wrong clamping, sizing or overflow. Every class of begin, end and stride on one axis.",
    "slice_axes": "A kept axis merged into a cut one; gapped, permuted or negative axes misread.",
    "slice_regressions": "The 25 cases of openvinotoolkit/openvino pull request 950.",
    "pixelwise_mul": "Wrong rounding or overflow, and a missing broadcast. Every scale and policy.",
    "arithmetic_add": "A width-1 operand without its replicated border. Every dtype mix.",
    "laplacian": "A wrong upscale, or a sum that does not saturate.",
    "binary": "Three inputs, mixed types, each direction of a shift, and each set of `clip`'s bounds.",
    "movement": "A wrong stride, offset or edge of a tile. Every permutation to rank 5; each spelling of a "
    "shape, axis or pad.",
    "reductions": "A wrong set of axes, or a term that is lost. Every set to rank 6 in each spelling, and "
    "rows of 1 to 67 terms and around each power of two to 4,096.",
    "windows": "A wrong pad, shape, divisor or block of channels. On one axis the whole product of small "
    "extent, kernel, stride, dilation, pads and modes; on more, axes that differ.",
    "types": "Saturation for wrapping, a wrong tie, or a narrow type in between. Every pair of dtypes, each "
    "axis of a scale, and real and extreme ratios of scales.",
    "indexing": "A wrong stride or rank, an unwrapped index, a lost update or a wrong tie.",
    "products": "A wrong batch or transpose, or the lost edge of a tile. Sizes around 4 to 256, each bias.",
    "normalisation": "A wrong axis or epsilon, a lost end of a row, or an exponential without a shift.",
    "unary": "An approximation that fails somewhere on the line. Every value of the 8- and 16-bit types.",
    "activations": "The same, and a parameter that is ignored.",
    "opsets": "A kernel or an importer that an engine keeps for one version of an operator.",
    "vector_tails": "A dropped or overrun tail, or a kernel that does not build. Rows around 4 to 128.",
    "values": "A dropped NaN, a narrow intermediate type or wrong rounding, in body, tail or scalar path.",
    "empty": "Extent 0 against 0 and 1.",
    "chains": "A fusion that reorders or wrongly folds a step.",
    "graph_pairs": "A fusion that drops a step or a parameter. These seven are [graphs](graphs.md).",
    "graph_operands": "A constant that is folded in along the wrong axis, or loses its rank.",
    "graph_movement": "An axis that is not renumbered, or a pad or a cast that is merged away.",
    "graph_algebra": "A law that loses a broadcast, a side or a truncation.",
    "graph_structure": "A rewrite that forgets a second reader, an output or a node that it removed.",
    "graph_spelt_out": "A matcher that checks too little.",
    "graph_quantised": "An integer kernel that takes scales or zero points to be equal.",
    "constants": "Wrong folding, and kernels that only weights reach.",
    "reruns": "A plan or buffer kept from the last shape.",
    "layouts": "A flat path taken on inputs that are not dense.",
    "aliasing": "An element read after it was written over.",
    "big": "A narrow index, or work split wrongly. Past 2^16 elements, past a million, past 65,535 rows.",
    "large": "Tagged `large`: Arm's large pairs, launch-grid limits, and indices past 2^31.",
}


def main():
    sizes = {depth: Counter() for depth in DEPTHS}
    for depth, counts in sizes.items():
        for group in plan_groups(Selection(depth)):
            counts[group.family] += len(group.configurations)
    print("| Family | Quick | Standard | Full | The fault that it is for |\n|---|--:|--:|--:|---|")
    for family in FAMILIES:
        print(
            f"| `{family}` |", *(f"{sizes[depth][family]:,} |" for depth in DEPTHS), f"{PURPOSES[family]} |"
        )
    print("| All |", *(f"{sizes[depth].total():,} |" for depth in DEPTHS), "|")


if __name__ == "__main__":
    main()
