// Arm Compute Library's operators. Kernels are named for their two input dtypes and their output's.

typedef WIDE(int) Ints;
typedef WIDE(long) Longs;
typedef WIDE(float) Floats;

// Wrapping needs no code: a store keeps the low bits. The bounds are vectors because Oclgrind
// gets an integer clamp with scalar bounds wrong in every lane but the first.
#define OVERFLOW_uint8(value) (plan.option[0] ? clamp(value, (Ints)0, (Ints)255) : (value))
#define OVERFLOW_int16(value) (plan.option[0] ? clamp(value, (Ints)-32768, (Ints)32767) : (value))

// The scale is option[2] / 2^option[3], so the scaled product is exact in 64 bits.
static inline Ints scaled_product(Ints a, Ints b, const Plan *plan) {
    Longs product = CONVERT(long, a * b) * plan->option[2];
    long shift = plan->option[3];
    long unit = 1L << shift;
    Longs bias;
    if (shift == 0)
        bias = 0L;
    else if (plan->option[1] == TO_ZERO)
        bias = (product >> 63) & (unit - 1);
    else if (plan->option[1] == NEAREST_UP)
        bias = unit / 2;
    else
        bias = unit / 2 - 1 + ((product >> shift) & 1L);
    return CONVERT(int, (product + bias) >> shift);
}

#define ARM_KERNEL(name, a_dtype, b_dtype, out_dtype, result) \
    BINARY_KERNEL(run_##name##_##a_dtype##_##b_dtype##_##out_dtype, a_dtype, b_dtype, out_dtype, result)
#define INTEGER_MUL(a_dtype, b_dtype) \
    ARM_KERNEL(pixelwise_mul, a_dtype, b_dtype, b_dtype, OVERFLOW_##b_dtype(scaled_product(a, b, &plan)))
#define INTEGER_ADD(a_dtype, b_dtype, out_dtype) \
    ARM_KERNEL(arithmetic_add, a_dtype, b_dtype, out_dtype, OVERFLOW_##out_dtype(a + b))
#define FLOAT_MUL_AND_ADD(dtype)                                          \
    ARM_KERNEL(pixelwise_mul, dtype, dtype, dtype, a * b * plan.scale[0]) \
    ARM_KERNEL(arithmetic_add, dtype, dtype, dtype, a + b)

INTEGER_MUL(uint8, uint8)
INTEGER_MUL(uint8, int16)
INTEGER_MUL(int16, int16)
INTEGER_ADD(uint8, uint8, uint8)
INTEGER_ADD(uint8, uint8, int16)
INTEGER_ADD(uint8, int16, int16)
INTEGER_ADD(int16, uint8, int16)
INTEGER_ADD(int16, int16, int16)
FLOAT_MUL_AND_ADD(float16)
FLOAT_MUL_AND_ADD(float32)

// option and scale hold the offsets and scales of x, the slope and the output.
static inline Ints quantized_prelu(Ints x_codes, Ints slope_codes, const Plan *plan) {
    Floats x = CONVERT(float, x_codes - (int)plan->option[0]) * plan->scale[0];
    Floats slope = CONVERT(float, slope_codes - (int)plan->option[1]) * plan->scale[1];
    Floats steps = round((x > 0.0f ? x : x * slope) / plan->scale[2]);
    return CONVERT(int, clamp(steps + (float)plan->option[2], 0.0f, 255.0f));
}

ARM_KERNEL(quantized_prelu, uint8, uint8, uint8, quantized_prelu(a, b, &plan))

static inline int pixel_of(global const uchar *level, int halvings, long row, long column, long width) {
    return ((global const short *)level)[(row >> halvings) * (width >> halvings) + (column >> halvings)];
}

// A work item climbs all option[0] levels for each pixel, so no level is ever stored.
kernel void run_laplacian_reconstruct_int16_int16_uint8(
    TENSOR(out), TENSOR(image), TENSOR(level0), TENSOR(level1), TENSOR(level2), TENSOR(level3), Plan plan) {
    long width = plan.extent[0];
    int count = plan.option[0];
    global const uchar *levels[] = {DATA(level0), DATA(level1), DATA(level2), DATA(level3)};

    for (long item = FIRST_ITEM; item < min(FIRST_ITEM + RUN_LENGTH, plan.items); item++) {
        long row = item / width, column = item % width;
        int total = pixel_of(DATA(image), count - 1, row, column, width);
        for (int k = 0; k < count; k++)
            total = clamp(total + pixel_of(levels[k], count - 1 - k, row, column, width), -32768, 32767);
        DATA(out)[item] = convert_uchar_sat(total);
    }
}
