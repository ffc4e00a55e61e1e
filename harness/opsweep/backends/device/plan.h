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
    long option[4];
    float scale[4];
} Plan;

enum { TO_ZERO, NEAREST_UP, NEAREST_EVEN };
enum { STEP_ADD, STEP_SUB, STEP_MUL, STEP_MIN, STEP_MAX, STEP_DIV, STEP_POW };
