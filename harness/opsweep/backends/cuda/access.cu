// Finds each thread's elements, and loads and stores them in any dtype. No headers are needed.

using int8 = signed char;
using uint8 = unsigned char;
using int16 = short;
using uint16 = unsigned short;
using int32 = int;
using uint32 = unsigned;
using uint64 = unsigned long long;
using int64 = long long;
using float32 = float;
using float64 = double;
struct float16 { uint16 bits; };
struct bfloat16 { uint16 bits; };

// The 16-bit floats compute in float32, which has bits enough to round them correctly.
template <class T> __device__ T widen(T value) { return value; }
__device__ inline float widen(bfloat16 value) { return __uint_as_float(unsigned(value.bits) << 16); }
__device__ inline float widen(float16 value) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

template <class T, class Wide> __device__ void narrow(T &target, Wide value) { target = T(value); }
__device__ inline void narrow(float16 &target, float value) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(target.bits) : "f"(value));
}
__device__ inline void narrow(bfloat16 &target, float value) {
    unsigned bits = __float_as_uint(value);
    target.bits = value != value ? 0x7FC0u : (bits + 0x7FFFu + ((bits >> 16) & 1u)) >> 16;
}

template <class T, int WIDTH> struct alignas(sizeof(T) * WIDTH) Vector { T lane[WIDTH]; };

template <int BYTES> struct Bits;
template <> struct Bits<2> { using Type = uint16; };
template <> struct Bits<4> { using Type = unsigned; };
template <> struct Bits<8> { using Type = uint2; };
template <> struct Bits<16> { using Type = uint4; };

template <int WIDTH, class T> __device__ bool is_aligned(const T *pointer) {
    return reinterpret_cast<unsigned long long>(pointer) % (sizeof(T) * WIDTH) == 0;
}

// A tail's idle lanes repeat its last element, so that they neither read too far nor divide by 0.
template <int WIDTH, class T> __device__ Vector<T, WIDTH> load(const T *first, long step, int count) {
    if (WIDTH == 1 || (step == 1 && count == WIDTH && is_aligned<WIDTH>(first)))
        return *reinterpret_cast<const Vector<T, WIDTH> *>(first);
    Vector<T, WIDTH> vector;
    vector.lane[0] = *first;
#pragma unroll
    for (int i = 1; i < WIDTH; i++)
        vector.lane[i] = step != 0 && i < count ? first[i * step] : vector.lane[i - 1];
    return vector;
}

template <int WIDTH, class T> __device__ void store(T *first, const Vector<T, WIDTH> &vector, int count) {
    if constexpr (WIDTH == 1) {
        *first = vector.lane[0];
    } else if (count == WIDTH && is_aligned<WIDTH>(first)) {
        // A plain assignment gets merged with the branch below, and so split into lanes.
        typename Bits<sizeof vector>::Type bits;
        memcpy(&bits, &vector, sizeof vector);
        __stwb(reinterpret_cast<decltype(bits) *>(first), bits);
    } else {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            if (i < count) first[i] = vector.lane[i];
    }
}

// Indices have 64 bits, but a division of that width costs many times more and is seldom needed.
__device__ inline long divide(long index, long extent) {
    return (index | extent) >> 32 ? index / extent : unsigned(index) / unsigned(extent);
}

struct Place {
    long out;
    long in[MAX_INPUTS];
    int count;  // less than WIDTH in a row's tail
};

template <int WIDTH> __device__ Place locate(const Plan &plan, long item) {
    long row = plan.rank > 1 ? divide(item, plan.items_per_row) : 0;
    long column = (item - row * plan.items_per_row) * WIDTH;

    Place place;
    place.count = plan.extent[0] - column < WIDTH ? plan.extent[0] - column : WIDTH;
    place.out = row * plan.extent[0] + column;
#pragma unroll
    for (int k = 0; k < MAX_INPUTS; k++) place.in[k] = column * plan.stride[k][0];
    // Unrolled, this would take most of the compiler's time.
#pragma unroll 1
    for (int axis = 1; axis < plan.rank; axis++) {
        long outer = axis + 1 < plan.rank ? divide(row, plan.extent[axis]) : 0;
        long coordinate = row - outer * plan.extent[axis];
#pragma unroll
        for (int k = 0; k < MAX_INPUTS; k++) place.in[k] += coordinate * plan.stride[k][axis];
        row = outer;
    }
    return place;
}

__device__ inline void leap(Place &place, const Plan &plan) {
    place.out += plan.leap_out;
#pragma unroll
    for (int k = 0; k < MAX_INPUTS; k++) place.in[k] += plan.leap_in[k];
}

__device__ inline long thread_number() { return long(blockIdx.x) * blockDim.x + threadIdx.x; }
