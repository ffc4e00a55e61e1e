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

#define ARITHMETIC(name, result) BINARY_KERNEL(run_##name, DTYPE, DTYPE, DTYPE, result)
// A true comparison is 1 for scalars and -1 for vectors.
#define COMPARISON(name, truth) BINARY_KERNEL(run_##name, DTYPE, DTYPE, uint8, CONVERT(int, truth) & 1)

ARITHMETIC(add, plus(a, b))
ARITHMETIC(sub, minus(a, b))
ARITHMETIC(mul, times(a, b))
ARITHMETIC(div, a / b)
ARITHMETIC(squared_diff, times(minus(a, b), minus(a, b)))
ARITHMETIC(min, least(a, b))
ARITHMETIC(max, greatest(a, b))
ARITHMETIC(prelu, a > (Value)0 ? a : times(a, b))
COMPARISON(equal, a == b)
COMPARISON(greater, a > b)
COMPARISON(less, a < b)

#if IS_FLOAT
ARITHMETIC(pow, power(a, b))
#else
ARITHMETIC(bitwise_and, a & b)
ARITHMETIC(bitwise_or, a | b)
ARITHMETIC(bitwise_xor, a ^ b)

// The host sends every dtype to the integer of its size for these two, which only move bits.
kernel void run_where(TENSOR(out), TENSOR(condition), TENSOR(left), TENSOR(right), Plan plan) {
    LOCATE(3);
#if IS_INT64
    Value chosen = CONVERT(long, LOAD(uint8, condition, 0));
#else
    Value chosen = LOAD(uint8, condition, 0);
#endif
    STORE(DTYPE, chosen != (Value)0 ? LOAD(DTYPE, left, 1) : LOAD(DTYPE, right, 2));
}

// A slice: the host has turned its bounds and masks into an offset and strides.
kernel void run_strided_copy(TENSOR(out), TENSOR(source), Plan plan) {
    LOCATE(1);
    STORE(DTYPE, LOAD(DTYPE, source, 0));
}
#endif

static inline Value apply_step(long op, Value a, Value b) {
    switch (op) {
    case STEP_ADD: return plus(a, b);
    case STEP_SUB: return minus(a, b);
    case STEP_MUL: return times(a, b);
#if IS_FLOAT
    case STEP_DIV: return a / b;
    case STEP_POW: return power(a, b);
#endif
    case STEP_MIN: return least(a, b);
    default: return greatest(a, b);
    }
}

// Two operators fused into one pass.
kernel void run_chain(TENSOR(out), TENSOR(left), TENSOR(right), TENSOR(third), Plan plan) {
    LOCATE(3);
    Value middle = apply_step(plan.option[0], LOAD(DTYPE, left, 0), LOAD(DTYPE, right, 1));
#if !IS_FLOAT
    middle = JOIN(wrap_, DTYPE)(middle);
#endif
    STORE(DTYPE, apply_step(plan.option[1], middle, LOAD(DTYPE, third, 2)));
}
