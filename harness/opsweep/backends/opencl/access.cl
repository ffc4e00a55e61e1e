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

// PoCL's wheel inlines no built-in function and unrolls no loop unasked, so the walk over a tensor does
// without min, vload and vstore.
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define FOR_EACH_INPUT(k) _Pragma("unroll") for (int k = 0; k < MAX_INPUTS; k++)
// To vectorise these would cost more in the compiler than it saves.
#define SHORT_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")

// Up to WIDTH elements of one row of one tensor.
typedef struct {
    long index;
    long step;
    int count;  // less than WIDTH in a row's tail
} Lanes;

// Where a work item stands in its run of up to RUN_LENGTH items. It takes them a stretch at a time: the
// whole vectors of one row, or that row's tail.
typedef struct {
    long item, end;
    long row, item_in_row;
    long row_start[MAX_INPUTS];
    long stretch;
    Lanes out;
    Lanes in[MAX_INPUTS];
} Place;

static inline void start_stretch(Place *place, const Plan *plan) {
    long column = place->item_in_row * WIDTH, left = plan->extent[0] - column;
    bool is_tail = WIDTH > 1 && left < WIDTH;
    int count = is_tail ? left : WIDTH;
    place->stretch = is_tail ? 1 : LESSER(left / WIDTH, place->end - place->item);
    place->out = (Lanes){place->row * plan->extent[0] + column, 1, count};
    FOR_EACH_INPUT(k)
        place->in[k] = (Lanes){place->row_start[k] + column * plan->stride[k][0], plan->stride[k][0], count};
}

// Divides, which is slow, so only the first item of a run is found in this way.
static inline Place locate(const Plan *plan, long item, long *coordinate) {
    long row = item / plan->items_per_row;
    Place place = {item, LESSER(item + RUN_LENGTH, plan->items), row, item % plan->items_per_row};
    SHORT_LOOP for (int axis = 1; axis < plan->rank; axis++) {
        coordinate[axis] = row % plan->extent[axis];
        row /= plan->extent[axis];
        FOR_EACH_INPUT(k) place.row_start[k] += coordinate[axis] * plan->stride[k][axis];
    }
    start_stretch(&place, plan);
    return place;
}

static inline void next_item(Place *place) {
    place->out.index += WIDTH;
    FOR_EACH_INPUT(k) place->in[k].index += WIDTH * place->in[k].step;
}

// At the end of a row, the coordinates carry over like an odometer's digits.
static inline void next_stretch(Place *place, const Plan *plan, long *coordinate) {
    place->item += place->stretch;
    place->item_in_row += place->stretch;
    if (place->item_in_row == plan->items_per_row) {
        place->item_in_row = 0;
        place->row++;
        SHORT_LOOP for (int axis = 1; axis < plan->rank; axis++) {
            FOR_EACH_INPUT(k) place->row_start[k] += plan->stride[k][axis];
            if (++coordinate[axis] < plan->extent[axis]) break;
            coordinate[axis] = 0;
            FOR_EACH_INPUT(k) place->row_start[k] -= plan->extent[axis] * plan->stride[k][axis];
        }
    }
    start_stretch(place, plan);
}

// A row may start anywhere, so a vector in a tensor is aligned only as its elements are.
// A tail's idle lanes repeat its last element, so that they neither read too far nor divide by 0.
#define DEFINE_ACCESS(type)                                                                  \
    typedef struct __attribute__((packed, aligned(sizeof(type)))) {                          \
        WIDE(type) vector;                                                                   \
    } loose_##type;                                                                          \
    static inline WIDE(type) read_##type(global const uchar *tensor, Lanes at) {             \
        global const type *first = (global const type *)tensor + at.index;                   \
        if (WIDTH == 1 || (at.step == 1 && at.count == WIDTH))                               \
            return ((global const loose_##type *)first)->vector;                             \
        if (at.step == 0) return (WIDE(type))(*first);                                       \
        union { type lanes[WIDTH]; WIDE(type) vector; } gathered;                            \
        SHORT_LOOP for (int i = 0; i < WIDTH; i++) {                                         \
            gathered.lanes[i] = *first;                                                      \
            if (i + 1 < at.count) first += at.step;                                          \
        }                                                                                    \
        return gathered.vector;                                                              \
    }                                                                                        \
    static inline void write_##type(global uchar *tensor, Lanes at, WIDE(type) value) {      \
        global type *first = (global type *)tensor + at.index;                               \
        if (at.count == WIDTH) {                                                             \
            ((global loose_##type *)first)->vector = value;                                  \
            return;                                                                          \
        }                                                                                    \
        union { WIDE(type) vector; type lanes[WIDTH]; } tail = {value};                      \
        SHORT_LOOP for (int i = 0; i < at.count; i++) first[i] = tail.lanes[i];              \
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
#define FIRST_ITEM ((long)get_global_id(0) * RUN_LENGTH)
#define FOR_EACH_PLACE                                                        \
    long coordinate[MAX_RANK];                                                \
    for (Place at = locate(&plan, FIRST_ITEM, coordinate); at.item < at.end;  \
         next_stretch(&at, &plan, coordinate))                                \
        for (long done = 0; done < at.stretch; done++, next_item(&at))
#define LOAD(dtype, name, k) JOIN(load_, dtype)(DATA(name), at.in[k])
#define STORE(dtype, value) JOIN(store_, dtype)(DATA(out), at.out, value)

// `result` is an expression in a, b and plan.
#define BINARY_KERNEL(name, a_dtype, b_dtype, out_dtype, result)                   \
    kernel void name(TENSOR(out), TENSOR(left), TENSOR(right), Plan plan) {        \
        FOR_EACH_PLACE {                                                           \
            JOIN(value_, a_dtype) a = LOAD(a_dtype, left, 0);                      \
            JOIN(value_, b_dtype) b = LOAD(b_dtype, right, 1);                     \
            STORE(out_dtype, result);                                              \
        }                                                                          \
    }
