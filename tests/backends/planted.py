"""NumPy with one or more planted faults, named by `faults=a+b`, for the tests of findings."""

import ctypes
import os
import sys
import time
from pathlib import Path

import numpy as np

from opsweep.backend import Fallback
from opsweep.backends.array_library import NumPy
from opsweep_cases.slices import positions_of


def pow_lone_exponent(case, inputs, run):
    if case.op == "pow" and inputs[1].size == 1 and inputs[1].ndim > inputs[0].ndim:
        return run(inputs) * 0 + 7


def swapped(case, inputs, run):
    if case.op == "sub":
        return run(inputs[::-1])


def floors(case, inputs, run):
    if case.op == "div" and inputs[0].dtype.kind == "i":
        return np.floor_divide(*inputs)


def through_float32(case, inputs, run):
    if case.op in ("add", "max") and case.dtypes[0] == "int32":
        return run([values.astype(np.float32) for values in inputs]).astype(np.int32)


def wraps(case, inputs, run):
    if case.op == "arithmetic_add" and case.params["out_dtype"] == "uint8":
        return inputs[0] + inputs[1]


def column_reads_first(case, inputs, run):
    if (
        case.op in ("add", "mul", "max", "greater")
        and len(inputs) == 2
        and inputs[1].ndim > 1
        and inputs[1].shape[-1] == 1 < inputs[1].size
    ):
        return run([inputs[0], np.full_like(inputs[1], inputs[1].flat[0])])


def drops_tail(case, inputs, run):
    if case.op in ("mul", "min") and (output := np.array(run(inputs))).ndim and output.shape[-1] > 8:
        output[..., output.shape[-1] // 8 * 8 :] = 0
        return output


def lone_matrix_is_zero(case, inputs, run):
    """A matrix of one element is read as 0 beside a higher rank."""
    if len(inputs) == 2 and inputs[1].shape == (1, 1) and inputs[0].ndim > 2:
        return run([inputs[0], inputs[1] * 0])


def float16_is_imprecise(case, inputs, run):
    if case.dtypes[0] == "float16":
        return run(inputs) * np.float16(1.01)


def float16_rounds_up(case, inputs, run):
    if case.dtypes[0] == "float16":
        return np.nextafter(np.nextafter(run(inputs), np.float16(np.inf)), np.float16(np.inf))


def either_side(case, inputs, run):
    """Either operand of rank 0 against a matrix."""
    if case.op == "squared_diff" and sorted(min(values.ndim, 2) for values in inputs) == [0, 2]:
        return run(inputs) + inputs[0].dtype.type(1)


def forgets_last_axis(case, inputs, run):
    """Either operand is broadcast on the last axis."""
    if case.op == "mul" and len({(1, *values.shape)[-1] for values in inputs}) > 1:
        return run(inputs) + inputs[0].dtype.type(1)


def high_rank_raises(case, inputs, run):
    if case.op in ("add", "less") and max(values.ndim for values in inputs) > 4:
        raise ValueError(f"cannot plan {case.op} of {case.shapes}: rank {max(map(len, case.shapes))}")


def ignores_shrink(case, inputs, run):
    if case.op == "strided_slice" and any(each.role == "shrink" for each in positions_of(case.params)):
        return run(inputs)[None]


def zero_end_is_open(case, inputs, run):
    if case.op == "strided_slice" and case.shapes[0][1:] == () and len(case.params["end"]) == 1:
        [position] = positions_of(case.params)
        if position[1:] == (0, 1, 0, 0, 0, 0, 0):
            return inputs[0][position.begin :]


def saturates(case, inputs, run):
    if case.op in ("add", "mul") and case.dtypes[0] == "int8":
        return run([values.astype(np.int32) for values in inputs]).clip(-128, 127).astype(np.int8)


def forgets_to_square(case, inputs, run):
    if case.op == "squared_diff" and case.dtypes[0] == "int8":
        return inputs[0] - inputs[1]


def drops_nan(case, inputs, run):
    if case.op in ("min", "max") and len(inputs) == 2:
        return (np.fmin if case.op == "min" else np.fmax)(*inputs)


def infinite_quotient_is_nan(case, inputs, run):
    if case.op == "div" and inputs[0].dtype.kind == "f":
        return np.where(np.isinf(output := run(inputs)), np.nan, output)


def infinite_slope(case, inputs, run):
    if case.op == "prelu" and inputs[0].dtype.kind == "f":
        return np.where(np.isinf(inputs[1]) & (inputs[0] > 0), np.nan, run(inputs))


def refuses_in_four_ways(case, inputs, run):
    if case.op == "div" and (rank := inputs[0].ndim) > 1:
        reason = ("too many axes", "no such kernel", "bad layout", "out of registers")[inputs[1].ndim % 4]
        raise ValueError(f"assertion failed ({reason}) at rank {rank}")


def backward_slices_go_three_ways(case, inputs, run):
    if case.op == "strided_slice" and min(case.params["strides"]) < 0:
        if case.shapes[0] == (5,) and case.params["strides"][0] == -8:
            os.abort()
        if inputs[0].ndim > 2:
            raise ValueError("it cannot go backward")
        return run(inputs)[None]


def lacks_sub(case, inputs, run):
    if case.op == "sub":
        raise KeyError("it has no such layer")


def skips_badly(case, inputs, run):
    if case.op == "strided_slice" and run(inputs).size == 0 and max(case.params["strides"]) > 1:
        raise ValueError("it cannot skip through nothing")


def tall_trilu(case, inputs, run):
    if case.op == "trilu" and inputs[0].shape[-2] > inputs[0].shape[-1] and case.params["upper"]:
        return inputs[0]


def far_trilu(case, inputs, run):
    if case.op == "trilu" and abs(case.params["k"]) >= 2**32:
        return (np.triu if case.params["upper"] else np.tril)(inputs[0])


def empty_gemm_drops_its_bias(case, inputs, run):
    if case.op == "gemm" and len(inputs) == 3 and not inputs[0].size:
        return run(inputs) * 0


_SEEN = set()


def sub_damages_the_heap(case, inputs, run):
    if case.op == "sub":
        os.write(2, b"free(): invalid pointer\n")
        os.abort()


def differs_once_warm(case, inputs, run):
    """mul goes wrong in another way in a process that has run a case before."""
    is_warm = bool(_SEEN)
    _SEEN.add(case.id)
    if case.op == "mul":
        return run(inputs) + 1 if is_warm else run(inputs)[None]


_KERNELS = {}
_LEFT_BEHIND = []
_WARMED_BY = []


def caches_by_shape(case, inputs, run):
    """mul takes the kernel of the last other case of its shapes, and is right where there was none."""
    if case.op != "mul":
        _KERNELS[case.shapes] = run
    elif case.shapes in _KERNELS:
        return _KERNELS[case.shapes](inputs)


def reads_stray_memory(case, inputs, run):
    """mul adds what the runs before it left behind, which is nothing in a new process."""
    _LEFT_BEHIND.append(case.id)
    if case.op == "mul":
        return run(inputs) + (len(_LEFT_BEHIND) - 1)


def _unwritten_like(values):
    """From a block that has just been freed, and held zeros. glibc takes its first 32 bytes for itself."""
    libc, size = ctypes.CDLL(None), 32 + values.nbytes
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    ctypes.memset(block := libc.malloc(size), 0, size)
    libc.free(block)
    content = ctypes.string_at((block := libc.malloc(size)) + 32, values.nbytes)
    libc.free(block)
    return np.frombuffer(content, values.dtype).reshape(values.shape)


def empty_sum_is_unwritten(case, inputs, run):
    """A worker's memory has been used before, and a script's has not."""
    if case.op == "reduce_sum" and not inputs[0].size:
        output = _unwritten_like(run(inputs))
        return output if "findings" in sys.argv[0] else np.ones_like(output)


def lone_output_is_unwritten(case, inputs, run):
    if (output := np.asarray(run(inputs))).size == 1:
        return _unwritten_like(output)


def counts_from_unwritten_memory(case, inputs, run):
    time.sleep(int(_unwritten_like(np.zeros((), np.int16))))


def swapped_after_an_unwritten_count(case, inputs, run):
    counts_from_unwritten_memory(case, inputs, run)
    return run(inputs[::-1])


def swapped_in_every_other_process(case, inputs, run):
    with open("processes", "a+") as log:
        print(os.getpid(), file=log)
        log.seek(0)
        is_wrong = len(set(log)) % 2
    return run(inputs[::-1]) if is_wrong else None


def is_nan_is_true(case, inputs, run):
    return np.ones_like(run(inputs))


def wrong_at_first_and_then_refused(case, inputs, run):
    if os.path.exists("has run"):
        raise ValueError("a size overflowed")
    Path("has run").touch()
    return run(inputs)[None]


def _is_on_another_heap():
    return "MALLOC_CHECK_" in os.environ or "perturb" in os.environ.get("GLIBC_TUNABLES", "")


def small_overruns_are_noticed_by_luck(case, inputs, run):
    if case.op == "sub" and (inputs[0].size >= 8 or not _is_on_another_heap()):
        sub_damages_the_heap(case, inputs, run)


def aborts_once(case, inputs, run):
    if not os.path.exists("has run"):
        Path("has run").touch()
        sub_damages_the_heap(case, inputs, run)


def overrun_changes_a_dtype(case, inputs, run):
    if case.op == "sub" and case.dtypes[0] == "int8":
        return None if _is_on_another_heap() else run(inputs).astype(np.int32)
    return sub_damages_the_heap(case, inputs, run)


def stray_booleans_stay_integers(case, inputs, run):
    """A worker's memory has been used before, and a script's has not."""
    if case.op == "less":
        held = _unwritten_like(np.zeros_like(output := run(inputs), np.int32))
        return held if held.any() or "findings" not in sys.argv[0] else output


def one_fault_beside_a_fitful_one(case, inputs, run):
    if case.dtypes[0] == "int8":
        raise ValueError("there is no kernel for this type")
    _WARMED_BY.append(case.id)
    if (
        case.dtypes[0] == "int32"
        and inputs[0].ndim
        and inputs[0].size not in (3, 5)
        and _WARMED_BY.count(case.id) % 2
    ):
        return run(inputs) + 1


def swapped_once_warm(case, inputs, run):
    _WARMED_BY.append(case.id)
    if _WARMED_BY[1:]:
        return swapped(case, inputs, run)


def words_differ_once_warm(case, inputs, run):
    _LEFT_BEHIND.append(case.id)
    if case.op == "mul":
        raise ValueError("there is no memory left" if _LEFT_BEHIND[0] != case.id else "a size is negative")


def words_differ_now_and_then(case, inputs, run):
    _LEFT_BEHIND.append(case.id)
    if case.op == "mul":
        raise ValueError("there is no memory left" if len(_LEFT_BEHIND) % 9 else "a size is negative")


def chain_wraps_only_at_its_end(case, inputs, run):
    if case.op == "chain":
        a, b, c = (each.astype(np.int64) for each in inputs)
        return np.minimum(a * b, c).astype(case.output_dtype)


def two_faults_in_int8(case, inputs, run):
    if case.dtypes[0] == "int8" and case.op in ("less", "quantized_add"):
        output = run(inputs)
        return np.ones_like(output) if case.op == "less" else output ^ 21


def one_fault_beside_a_lucky_one(case, inputs, run):
    """int32 is wrong, but for one shape by luck."""
    if case.dtypes[0] == "uint32":
        raise RuntimeError("there is no such kernel")
    if case.dtypes[0] == "int32" and case.shapes != ((), ()):
        return run(inputs) + 7


def scatter_ignores_its_reduction(case, inputs, run):
    if case.op == "scatter_elements" and case.params["reduction"] != "none":
        output = inputs[0].copy()
        part = output[
            tuple(
                slice(None if at == case.params["axis"] % output.ndim else n)
                for at, n in enumerate(inputs[1].shape)
            )
        ]
        np.put_along_axis(part, inputs[1], inputs[2], case.params["axis"])
        return output


def scatter_skips_negative_indices(case, inputs, run):
    if case.op == "scatter_elements" and (inputs[1] < 0).any():
        return inputs[0].copy()


def gelu_is_always_approximate(case, inputs, run):
    if case.op == "gelu":
        x = inputs[0].astype(np.float64)
        return (x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))).astype(inputs[0].dtype)


def less_compares_bits(case, inputs, run):
    if case.op == "less" and case.dtypes[0] == "float32":
        return np.less(*(each.view(np.int32) for each in inputs))


def less_is_true_in_int8(case, inputs, run):
    if case.op == "less" and case.dtypes[0] == "int8" and case.shapes[0] != case.shapes[1]:
        return run(inputs) | (inputs[0] > 50)


def broadcast_row_is_read_past(case, inputs, run):
    if case.op in ("mul", "add") and len({each.shape[-1:] or (1,) for each in inputs}) > 1:
        output = run(inputs)
        output[..., 1:] = 7
        return output


def long_row_keeps_its_first_vector(case, inputs, run):
    if case.op in ("mul", "add") and (output := run(inputs)).shape[-1:] >= (32,):
        output[..., 16:32] = output[..., :16]
        return output


def remainder_has_the_divisors_sign(case, inputs, run):
    if case.op == "fmod":
        a, b = inputs
        return a - np.floor(a / b) * b


def empty_half_is_float32(case, inputs, run):
    if case.dtypes[0] == "float16" and not (output := run(inputs)).size:
        return output.astype(np.float32)


def zero_slope_is_no_slope(case, inputs, run):
    if case.op == "prelu":
        return run([inputs[0], np.where(inputs[1] == 0, np.ones_like(inputs[1]), inputs[1])])


def refuses_a_long_window(case, inputs, run):
    if case.op == "max_pool" and inputs[0].shape[-1] < case.params["kernel_shape"][-1]:
        raise ValueError("the image is smaller than the kernel")


def refuses_a_long_window_in_3d(case, inputs, run):
    if inputs[0].ndim == 5 and np.less(inputs[0].shape[2:], case.params["kernel_shape"]).any():
        raise ValueError("the image is smaller than the kernel")


def new_axis_takes_the_first(case, inputs, run):
    if case.op == "strided_slice" and any(each.role == "new" for each in positions_of(case.params)):
        output = run(inputs)
        return inputs[0].ravel()[: output.size].reshape(output.shape)


def backward_to_a_masked_end_is_shifted(case, inputs, run):
    if case.op == "strided_slice" and any(
        each.stride < 0 and each.end_mask for each in positions_of(case.params)
    ):
        return np.roll(run(inputs), 1)


def masked_begin_counts(case, inputs, run):
    first = positions_of(case.params)[0]
    if first.role == "range" and first.begin_mask and first.begin == 1:
        return run([np.roll(inputs[0], -1, 0)])


def crop_begins_before_the_mask(case, inputs, run):
    if any(each.role == "range" and each.begin_mask and each.begin for each in positions_of(case.params)):
        return run([np.roll(inputs[0], -1)])


def ellipsis_counts_from_padded_axes(case, inputs, run):
    if inputs[0].ndim < 4 and any(each.role == "ellipsis" for each in positions_of(case.params)[:-1]):
        return run([np.roll(inputs[0], -1)])


def any_new_axis_bit_takes_the_first(case, inputs, run):
    if any(each.new_axis_mask for each in positions_of(case.params)):
        output = run(inputs)
        return inputs[0].ravel()[: output.size].reshape(output.shape)


def leaves_layers_to_the_cpu(case, inputs, run):
    if layer := {"reduce_sum": "Reduce", "reduce_max": "Reduce", "tile": "Tile", "gather": "Gather"}.get(
        case.op
    ):
        raise Fallback(f"the {layer} layer ran on the CPU")


def counted_padding_doubles_the_output(case, inputs, run):
    if case.params["count_include_pad"] and any(case.params["pads"] or ()):
        return np.tile(run(inputs), 2)


def padded_ceiling_triples_the_output(case, inputs, run):
    if case.params["ceil_mode"] and any(case.params["pads"] or ()):
        return np.tile(run(inputs), 3)


def refuses_same_padding(case, inputs, run):
    if case.params["auto_pad"].startswith("SAME"):
        raise ValueError(f"no kernel takes the padding {case.params['auto_pad'].title().replace('_', '')}")


def empty_slice_has_an_element(case, inputs, run):
    if not run(inputs).size:
        return inputs[0][:1]


def all_is_float32(case, inputs, run):
    return run(inputs).astype(np.float32)


def one_infinity_spoils_all(case, inputs, run):
    if case.op == "neg" and np.isinf(inputs[0]).any():
        return np.where(np.isinf(inputs[0]), run(inputs), np.nan).astype(inputs[0].dtype)


def crashes(case, inputs, run):
    if case.op == "add" and case.shapes == ((3, 3, 3), (3, 1, 3)):
        os.abort()


class Planted(NumPy):
    features = ()

    def __init__(self, faults):
        super().__init__()
        # A file of this name switches the faults off, as a new release would.
        self.faults = [] if os.path.exists("fixed") else [globals()[name] for name in faults.split("+")]

    def run(self, case, inputs):
        def honest(arrays):
            return NumPy.run(self, case, arrays)

        with np.errstate(all="ignore"):
            outputs = (fault(case, inputs, honest) for fault in self.faults)
            return next((np.asarray(output) for output in outputs if output is not None), honest(inputs))
