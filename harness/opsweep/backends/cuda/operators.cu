// The operators, and the kernels for one of them: OPERATOR, from TYPE1... to TYPE0.

using Out = TYPE0;
#define RULE template <class T> __device__ inline

template <class T> constexpr bool is_float = T(0.5) != T(0);

// Signed overflow is undefined, so integers wrap by way of an unsigned type.
RULE auto wrapping(T value) {
    if constexpr (is_float<T>) return value;
    else if constexpr (sizeof(T) == 8) return static_cast<unsigned long long>(value);
    else return static_cast<unsigned>(value);
}

RULE T op_add(const Plan &, T a, T b) { return T(wrapping(a) + wrapping(b)); }
RULE T op_sub(const Plan &, T a, T b) { return T(wrapping(a) - wrapping(b)); }
RULE T op_mul(const Plan &, T a, T b) { return T(wrapping(a) * wrapping(b)); }
RULE T op_div(const Plan &, T a, T b) { return a / b; }
RULE T op_pow(const Plan &, T a, T b) { return pow(a, b); }
// fmin and fmax would drop a NaN.
RULE T op_min(const Plan &, T a, T b) { return a < b || a != a ? a : b; }
RULE T op_max(const Plan &, T a, T b) { return a > b || a != a ? a : b; }
RULE bool op_equal(const Plan &, T a, T b) { return a == b; }
RULE bool op_greater(const Plan &, T a, T b) { return a > b; }
RULE bool op_less(const Plan &, T a, T b) { return a < b; }
RULE T op_bitwise_and(const Plan &, T a, T b) { return a & b; }
RULE T op_bitwise_or(const Plan &, T a, T b) { return a | b; }
RULE T op_bitwise_xor(const Plan &, T a, T b) { return a ^ b; }
RULE T op_where(const Plan &, int8 condition, T a, T b) { return condition ? a : b; }
RULE T op_prelu(const Plan &plan, T x, T slope) { return x > T(0) ? x : op_mul(plan, x, slope); }
// A slice or a transpose: the host has turned its parameters into an offset and strides.
RULE T op_strided_copy(const Plan &, T x) { return x; }

RULE T op_squared_diff(const Plan &plan, T a, T b) {
    T difference = op_sub(plan, a, b);
    return op_mul(plan, difference, difference);
}

RULE T apply_step(const Plan &plan, long op, T a, T b) {
    if constexpr (is_float<T>) {
        if (op == OP_DIV) return op_div(plan, a, b);
        if (op == OP_POW) return op_pow(plan, a, b);
    }
    switch (op) {
    case OP_ADD: return op_add(plan, a, b);
    case OP_SUB: return op_sub(plan, a, b);
    case OP_MUL: return op_mul(plan, a, b);
    case OP_MIN: return op_min(plan, a, b);
    default: return op_max(plan, a, b);
    }
}

// Two operators fused into one pass.
RULE T op_chain(const Plan &plan, T a, T b, T c) {
    return apply_step(plan, plan.option[1], apply_step(plan, plan.option[0], a, b), c);
}

// Arm's overflow policy. Wrapping needs no code: a store keeps the low bits.
__device__ inline int overflow(const Plan &plan, int value) {
    constexpr int lowest = sizeof(Out) == 1 ? 0 : -32768, highest = sizeof(Out) == 1 ? 255 : 32767;
    return plan.option[0] ? min(max(value, lowest), highest) : value;
}

template <class A, class B> __device__ auto op_arithmetic_add(const Plan &plan, A a, B b) {
    if constexpr (is_float<A>) return a + b;
    else return overflow(plan, a + b);
}

template <class A, class B> __device__ auto op_pixelwise_mul(const Plan &plan, A a, B b) {
    if constexpr (is_float<A>) {
        return a * b * plan.scale[0];
    } else {
        // The scale is option[2] / 2^option[3], so the scaled product is exact in 64 bits.
        long product = a * b * plan.option[2], shift = plan.option[3], unit = 1L << shift;
        long bias;
        if (shift == 0) bias = 0;
        else if (plan.option[1] == TO_ZERO) bias = product < 0 ? unit - 1 : 0;
        else if (plan.option[1] == NEAREST_UP) bias = unit / 2;
        else bias = unit / 2 - 1 + ((product >> shift) & 1);
        return overflow(plan, int((product + bias) >> shift));
    }
}

// option and scale hold the offsets and scales of x, the slope and the output.
RULE int op_quantized_prelu(const Plan &plan, T x_code, T slope_code) {
    float x = (x_code - int(plan.option[0])) * plan.scale[0];
    float slope = (slope_code - int(plan.option[1])) * plan.scale[1];
    float steps = roundf(op_prelu(plan, x, slope) / plan.scale[2]);
    return int(fminf(fmaxf(steps + plan.option[2], 0.0f), 255.0f));
}

#if IS_PYRAMID

// One thread climbs all option[0] levels for one pixel, so no level is ever stored.
extern "C" __global__ void scalar_path(uint8 *out, const int16 *image, const int16 *level0, const int16 *level1,
                                       const int16 *level2, const int16 *level3, const Plan plan) {
    long item = thread_number();
    if (item >= plan.items) return;
    long width = plan.extent[0], row = divide(item, width), column = item - row * width;
    int count = plan.option[0];
    auto pixel_of = [&](const int16 *level, int halvings) {
        return level[(row >> halvings) * (width >> halvings) + (column >> halvings)];
    };
    const int16 *levels[] = {level0, level1, level2, level3};

    int total = pixel_of(image, count - 1);
    for (int k = 0; k < count; k++) total = min(max(total + pixel_of(levels[k], count - 1 - k), -32768), 32767);
    out[item] = min(max(total, 0), 255);
}

#else

#if INPUTS == 1
#define PARAMETERS const TYPE1 *a
#define ARGUMENTS a
#define LOADS LOAD(a, 0)
#elif INPUTS == 2
#define PARAMETERS const TYPE1 *a, const TYPE2 *b
#define ARGUMENTS a, b
#define LOADS LOAD(a, 0), LOAD(b, 1)
#else
#define PARAMETERS const TYPE1 *a, const TYPE2 *b, const TYPE3 *c
#define ARGUMENTS a, b, c
#define LOADS LOAD(a, 0), LOAD(b, 1), LOAD(c, 2)
#endif
#define LOAD(input, k) load<WIDTH>(input + at.in[k], plan.stride[k][0], at.count)

#if IS_SUM

// Each lane adds up the terms of one output, one after another.
template <int WIDTH> __device__ Vector<Out, WIDTH> sum(const Plan &plan, const TYPE1 *first, int count) {
    decltype(widen(*first)) totals[WIDTH] = {};
#pragma unroll 1
    for (long term = 0; term < plan.TERMS; term++) {
        long offset = 0, rest = term;
#pragma unroll 1
        for (int axis = 0; axis < plan.TERM_RANK; axis++) {
            long outer = divide(rest, plan.TERM_EXTENT[axis]);
            offset += (rest - outer * plan.TERM_EXTENT[axis]) * plan.TERM_STRIDE[axis];
            rest = outer;
        }
        Vector<TYPE1, WIDTH> terms = load<WIDTH>(first + offset, plan.stride[0][0], count);
#pragma unroll
        for (int i = 0; i < WIDTH; i++) totals[i] = op_add(plan, totals[i], widen(terms.lane[i]));
    }
    Vector<Out, WIDTH> result;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) narrow(result.lane[i], totals[i]);
    return result;
}
#define RESULT sum<WIDTH>(plan, a + at.in[0], at.count)

#else

template <int WIDTH, class... In>
__device__ Vector<Out, WIDTH> compute(const Plan &plan, const Vector<In, WIDTH> &...inputs) {
    Vector<Out, WIDTH> result;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) narrow(result.lane[i], OPERATOR(plan, widen(inputs.lane[i])...));
    return result;
}
#define RESULT compute<WIDTH>(plan, LOADS)

#endif

template <int WIDTH> __device__ void run(Out *out, PARAMETERS, const Plan &plan) {
    long item = thread_number();
    if (item >= plan.leap_items) return;
    Place at = locate<WIDTH>(plan, item);
#pragma unroll 1
    for (; item < plan.items; item += plan.leap_items, leap(at, plan))
        store<WIDTH>(out + at.out, RESULT, at.count);
}

#define KERNEL(name, width)                                                   \
    extern "C" __global__ void name(Out *out, PARAMETERS, const Plan plan) {  \
        run<width>(out, ARGUMENTS, plan);                                     \
    }

KERNEL(vector_path, VECTOR_WIDTH)
// For rows shorter than a vector.
KERNEL(scalar_path, 1)

#endif
