// What the host tells a kernel about one case. planner.py packs it; OpenCL C and CUDA both read it.

#define MAX_RANK 8
#define MAX_INPUTS 3

// Axes come innermost first, after the host has squeezed and merged them. The output is dense.
typedef struct {
    long items;          // one for each vector of each row
    long items_per_row;
    long rank;           // at least 1
    long extent[MAX_RANK];
    long stride[MAX_INPUTS][MAX_RANK];  // in elements; 0 where an input is broadcast
    // Items that lie a leap apart differ only on the outermost axis, so a CUDA thread locates one of
    // them and reaches the rest by addition.
    long leap_items;
    long leap_out;               // in elements
    long leap_in[MAX_INPUTS];
    long option[4];
    float scale[4];
} Plan;

// A sum has one input, so the other two rows of strides hold the axes that it reduces, innermost first.
#define TERM_EXTENT stride[1]
#define TERM_STRIDE stride[2]
#define TERM_RANK option[0]
#define TERMS option[1]

enum { TO_ZERO, NEAREST_UP, NEAREST_EVEN };
// A general operator names itself in option[0]. A chain names its second in option[1].
enum {
    OP_ADD, OP_SUB, OP_MUL, OP_MIN, OP_MAX, OP_DIV, OP_POW, OP_SQUARED_DIFF, OP_PRELU,
    OP_BITWISE_AND, OP_BITWISE_OR, OP_BITWISE_XOR, OP_EQUAL, OP_GREATER, OP_LESS
};
