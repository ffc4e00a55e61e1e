// The example worker of the first release. opsweep.hpp beside it is that release's helper. Neither may change.
#include <opsweep.hpp>

using opsweep::Shape;
using opsweep::Tensor;

// The extent of an axis counted from the last; a missing axis has extent 1.
static int64_t extent(const Shape& shape, size_t back) {
    return back < shape.size() ? shape[shape.size() - 1 - back] : 1;
}

// The element of `input` that element `flat` of the output reads.
static float read(const Tensor& input, const Shape& output, int64_t flat) {
    int64_t index = 0, stride = 1;
    for (size_t back = 0; back < output.size(); ++back) {
        if (extent(input.shape, back) != 1) index += flat % extent(output, back) * stride;
        flat /= extent(output, back);
        stride *= extent(input.shape, back);
    }
    return input.data<float>()[index];
}

static Tensor run(const opsweep::Case& c) {
    if (c.op != "add" && c.op != "sub") throw opsweep::Unsupported("add and sub only");
    const Tensor &a = c.inputs[0], &b = c.inputs[1];
    if (a.dtype != "float32") throw opsweep::Unsupported("float32 only");

    Shape shape(std::max(a.shape.size(), b.shape.size()));
    for (size_t back = 0; back < shape.size(); ++back)
        shape[shape.size() - 1 - back] = extent(extent(a.shape, back) == 1 ? b.shape : a.shape, back);

    Tensor output("float32", shape);
    for (int64_t flat = 0, size = output.size(); flat < size; ++flat) {
        float x = read(a, shape, flat), y = read(b, shape, flat);
        output.data<float>()[flat] = c.op == "add" ? x + y : x - y;
    }
    return output;
}

static void start(opsweep::Greeting& greeting) {
    greeting.description = {{"device", "a plain loop"}, {"version", "1.0"}};
}

int main() { return opsweep::serve(start, run); }
