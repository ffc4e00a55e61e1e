// The general operators, in the dtype DTYPE.

typedef JOIN(value_, DTYPE) Value;

#if IS_FLOAT
static inline Value plus(Value a, Value b) { return a + b; }
static inline Value minus(Value a, Value b) { return a - b; }
static inline Value times(Value a, Value b) { return a * b; }
// fmin and fmax would drop a NaN.
static inline Value least(Value a, Value b) { return ((a < b) | (a != a)) ? a : b; }
static inline Value greatest(Value a, Value b) { return ((a > b) | (a != a)) ? a : b; }
// Lane by lane: PoCL 5.0's vector pow of doubles gives wrong lanes on special values.
static inline Value power(Value a, Value b) {
    JOIN(lane_, DTYPE) bases[WIDTH], exponents[WIDTH];
    STORE_LANES(a, bases);
    STORE_LANES(b, exponents);
    for (int i = 0; i < WIDTH; i++) bases[i] = pow(bases[i], exponents[i]);
    return LOAD_LANES(bases);
}
#else
// Signed overflow is undefined, so integers wrap by way of an unsigned type.
#if IS_INT64
#define WRAPPING(a, op, b) AS(long, AS(ulong, a) op AS(ulong, b))
#else
#define WRAPPING(a, op, b) AS(int, AS(uint, a) op AS(uint, b))
#endif
static inline Value plus(Value a, Value b) { return WRAPPING(a, +, b); }
static inline Value minus(Value a, Value b) { return WRAPPING(a, -, b); }
static inline Value times(Value a, Value b) { return WRAPPING(a, *, b); }
static inline Value least(Value a, Value b) { return min(a, b); }
static inline Value greatest(Value a, Value b) { return max(a, b); }
#endif

static inline Value prelu(Value x, Value slope) { return x > (Value)0 ? x : times(x, slope); }

// The operators share kernels, because PoCL takes a quarter of a second to compile each.
static inline Value apply(long op, Value a, Value b) {
    switch (op) {
    case OP_ADD: return plus(a, b);
    case OP_SUB: return minus(a, b);
    case OP_MUL: return times(a, b);
    case OP_DIV: return a / b;
    case OP_MIN: return least(a, b);
    case OP_MAX: return greatest(a, b);
    case OP_SQUARED_DIFF: return times(minus(a, b), minus(a, b));
#if !IS_FLOAT
    case OP_BITWISE_AND: return a & b;
    case OP_BITWISE_OR: return a | b;
    case OP_BITWISE_XOR: return a ^ b;
#endif
    default: return prelu(a, b);
    }
}

// A true comparison is 1 for scalars and -1 for vectors.
#define AS_BOOL(truth) (CONVERT(int, truth) & 1)
#define COMPARE(op, a, b) AS_BOOL(op == OP_EQUAL ? a == b : op == OP_GREATER ? a > b : a < b)

BINARY_KERNEL(run_arithmetic, DTYPE, DTYPE, DTYPE, apply(plan.option[0], a, b))
BINARY_KERNEL(run_comparison, DTYPE, DTYPE, uint8, COMPARE(plan.option[0], a, b))

#if IS_FLOAT
// Apart, or its function calls would crowd the others' loop out of the registers.
BINARY_KERNEL(run_pow, DTYPE, DTYPE, DTYPE, power(a, b))
#else
// The host sends every dtype to the integer of its size for these two, which only move bits.
kernel void run_where(TENSOR(out), TENSOR(condition), TENSOR(left), TENSOR(right), Plan plan) {
    FOR_EACH_PLACE {
#if IS_INT64
        Value chosen = CONVERT(long, LOAD(uint8, condition, 0));
#else
        Value chosen = LOAD(uint8, condition, 0);
#endif
        STORE(DTYPE, chosen != (Value)0 ? LOAD(DTYPE, left, 1) : LOAD(DTYPE, right, 2));
    }
}

// A slice or a transpose: the host has turned its parameters into an offset and strides.
kernel void run_strided_copy(TENSOR(out), TENSOR(source), Plan plan) {
    FOR_EACH_PLACE STORE(DTYPE, LOAD(DTYPE, source, 0));
}
#endif

static inline Value apply_step(long op, Value a, Value b) {
#if IS_FLOAT
    if (op == OP_POW) return power(a, b);
#endif
    return apply(op, a, b);
}

// Two operators fused into one pass.
kernel void run_chain(TENSOR(out), TENSOR(left), TENSOR(right), TENSOR(third), Plan plan) {
    FOR_EACH_PLACE {
        Value middle = apply_step(plan.option[0], LOAD(DTYPE, left, 0), LOAD(DTYPE, right, 1));
#if !IS_FLOAT
        middle = JOIN(wrap_, DTYPE)(middle);
#endif
        STORE(DTYPE, apply_step(plan.option[1], middle, LOAD(DTYPE, third, 2)));
    }
}

// Each lane adds up the terms of one output, one after another.
kernel void run_reduce_sum(TENSOR(out), TENSOR(source), Plan plan) {
    FOR_EACH_PLACE {
        Value total = 0;
        SHORT_LOOP for (long term = 0; term < plan.TERMS; term++) {
            Lanes lanes = at.in[0];
            long rest = term;
            SHORT_LOOP for (int axis = 0; axis < plan.TERM_RANK; axis++) {
                lanes.index += rest % plan.TERM_EXTENT[axis] * plan.TERM_STRIDE[axis];
                rest /= plan.TERM_EXTENT[axis];
            }
            total = plus(total, JOIN(load_, DTYPE)(DATA(source), lanes));
        }
        STORE(DTYPE, total);
    }
}
