// Finds each work item's elements, and loads and stores WIDTH of them in any dtype.

#pragma OPENCL FP_CONTRACT OFF

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

#if WIDTH == 1
#define WIDE(name) name
#define LOAD_LANES(pointer) (*(pointer))
#define STORE_LANES(value, pointer) (*(pointer) = (value))
#else
#define WIDE(name) JOIN(name, WIDTH)
#define LOAD_LANES(pointer) WIDE(vload)(0, pointer)
#define STORE_LANES(value, pointer) WIDE(vstore)(value, 0, pointer)
#endif
#define CONVERT(type, value) JOIN(convert_, WIDE(type))(value)
#define AS(type, value) JOIN(as_, WIDE(type))(value)

// Up to WIDTH elements of one row of one tensor.
typedef struct {
    long index;
    long step;
    int count;  // less than WIDTH in a row's tail
} Lanes;

typedef struct {
    Lanes out;
    Lanes in[MAX_INPUTS];
} Place;

static inline Place locate(const Plan *plan, long item, int inputs) {
    long row = plan->rank > 1 ? item / plan->items_per_row : 0;
    long column = (item - row * plan->items_per_row) * WIDTH;
    int count = min(plan->extent[0] - column, (long)WIDTH);

    Place place;
    place.out = (Lanes){row * plan->extent[0] + column, 1, count};
    for (int k = 0; k < inputs; k++)
        place.in[k] = (Lanes){column * plan->stride[k][0], plan->stride[k][0], count};
    for (int axis = 1; axis < plan->rank; axis++) {
        long outer = axis + 1 < plan->rank ? row / plan->extent[axis] : 0;
        long coordinate = row - outer * plan->extent[axis];
        for (int k = 0; k < inputs; k++)
            place.in[k].index += coordinate * plan->stride[k][axis];
        row = outer;
    }
    return place;
}

// A tail's idle lanes repeat its last element, so that they neither read too far nor divide by 0.
#define DEFINE_ACCESS(type)                                                                  \
    static inline WIDE(type) read_##type(global const uchar *tensor, Lanes at) {             \
        global const type *first = (global const type *)tensor + at.index;                   \
        if (at.step == 0) return (WIDE(type))(*first);                                       \
        if (at.step == 1 && at.count == WIDTH) return LOAD_LANES(first);                     \
        type lanes[WIDTH];                                                                   \
        for (int i = 0; i < WIDTH; i++) lanes[i] = first[min(i, at.count - 1) * at.step];    \
        return LOAD_LANES(lanes);                                                            \
    }                                                                                        \
    static inline void write_##type(global uchar *tensor, Lanes at, WIDE(type) value) {      \
        global type *first = (global type *)tensor + at.index;                               \
        if (at.count == WIDTH) {                                                             \
            STORE_LANES(value, first);                                                       \
            return;                                                                          \
        }                                                                                    \
        type lanes[WIDTH];                                                                   \
        STORE_LANES(value, lanes);                                                           \
        for (int i = 0; i < at.count; i++) first[i] = lanes[i];                              \
    }

// Each dtype is stored as one type and computed in another, of at least 32 bits. That keeps C's
// promotion of narrow scalars, which vectors do not share, out of the operators.
#define DEFINE_DTYPE(dtype, stored, computed, widened, narrowed)                             \
    typedef computed lane_##dtype;                                                           \
    typedef WIDE(computed) value_##dtype;                                                    \
    static inline value_##dtype load_##dtype(global const uchar *tensor, Lanes at) {         \
        WIDE(stored) bits = read_##stored(tensor, at);                                       \
        return widened;                                                                      \
    }                                                                                        \
    static inline void store_##dtype(global uchar *tensor, Lanes at, value_##dtype value) {  \
        write_##stored(tensor, at, narrowed);                                                \
    }
#define DEFINE_PLAIN_DTYPE(dtype, stored, computed)                                          \
    DEFINE_ACCESS(stored)                                                                    \
    DEFINE_DTYPE(dtype, stored, computed, CONVERT(computed, bits), CONVERT(stored, value))   \
    static inline value_##dtype wrap_##dtype(value_##dtype value) {                          \
        return CONVERT(computed, CONVERT(stored, value));                                    \
    }

DEFINE_PLAIN_DTYPE(int8, char, int)
DEFINE_PLAIN_DTYPE(uint8, uchar, int)
DEFINE_PLAIN_DTYPE(int16, short, int)
DEFINE_PLAIN_DTYPE(uint16, ushort, int)
DEFINE_PLAIN_DTYPE(int32, int, int)
DEFINE_PLAIN_DTYPE(int64, long, long)
DEFINE_PLAIN_DTYPE(float32, float, float)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
DEFINE_PLAIN_DTYPE(float64, double, double)
#endif

// vload_half and vstore_half are core OpenCL, so float16 needs no half arithmetic.
static inline WIDE(float) from_half(WIDE(ushort) bits) {
    ushort lanes[WIDTH];
    STORE_LANES(bits, lanes);
    return WIDE(vload_half)(0, (const half *)lanes);
}

static inline WIDE(ushort) to_half(WIDE(float) value) {
    ushort lanes[WIDTH];
    JOIN(WIDE(vstore_half), _rte)(value, 0, (half *)lanes);
    return LOAD_LANES(lanes);
}

static inline WIDE(ushort) to_bfloat(WIDE(float) value) {
    WIDE(uint) bits = AS(uint, value);
    WIDE(uint) to_even = (bits + 0x7FFFu + ((bits >> 16) & 1u)) >> 16;
    return CONVERT(ushort, isnan(value) ? (WIDE(uint))0x7FC0u : to_even);
}

DEFINE_DTYPE(float16, ushort, float, from_half(bits), to_half(value))
DEFINE_DTYPE(bfloat16, ushort, float, AS(float, CONVERT(uint, bits) << 16), to_bfloat(value))

// Every tensor arrives as a buffer and an offset in bytes.
#define TENSOR(name) global uchar *name##_buffer, long name##_offset
#define DATA(name) (name##_buffer + name##_offset)
#define LOCATE(inputs)                            \
    long item = get_global_id(0);                 \
    if (item >= plan.items) return;               \
    Place at = locate(&plan, item, inputs)
#define LOAD(dtype, name, k) JOIN(load_, dtype)(DATA(name), at.in[k])
#define STORE(dtype, value) JOIN(store_, dtype)(DATA(out), at.out, value)

// `result` is an expression in a, b and plan.
#define BINARY_KERNEL(name, a_dtype, b_dtype, out_dtype, result)                   \
    kernel void name(TENSOR(out), TENSOR(left), TENSOR(right), Plan plan) {        \
        LOCATE(2);                                                                 \
        JOIN(value_, a_dtype) a = LOAD(a_dtype, left, 0);                          \
        JOIN(value_, b_dtype) b = LOAD(b_dtype, right, 1);                         \
        STORE(out_dtype, result);                                                  \
    }
