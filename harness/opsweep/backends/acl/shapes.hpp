// NumPy's shapes and dtypes in the library's terms, where dimension 0 is the innermost.
#pragma once

#include <arm_compute/core/TensorInfo.h>

#include <opsweep.hpp>

namespace acl {

using namespace arm_compute;
using opsweep::Shape;
using opsweep::Unsupported;

inline DataType data_type(const std::string& dtype) {
    static const std::map<std::string, DataType> types = {
        {"bool", DataType::U8},     {"int8", DataType::S8},     {"uint8", DataType::U8},
        {"int16", DataType::S16},   {"uint16", DataType::U16},  {"int32", DataType::S32},
        {"int64", DataType::S64},   {"float16", DataType::F16}, {"bfloat16", DataType::BFLOAT16},
        {"float32", DataType::F32}, {"float64", DataType::F64}, {"uint32", DataType::U32},
        {"uint64", DataType::U64},
    };
    return types.at(dtype);
}

inline Shape with_rank(Shape shape, size_t rank) {
    if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
    return shape;
}

// Keeps outer extents of 1, for the functions that count dimensions.
inline TensorShape exact_shape(const Shape& shape) {
    if (shape.size() > TensorShape::num_max_dimensions) throw Unsupported("a TensorShape has at most 6 dimensions");
    if (!opsweep::element_count(shape)) throw Unsupported("a tensor of size 0 stands for one that has no shape yet");
    TensorShape reversed(1U);
    for (size_t d = 0; d < shape.size(); ++d) reversed.set(d, shape[shape.size() - 1 - d], false);
    return reversed;
}

// Drops outer extents of 1, as the library does by default.
inline TensorShape usual_shape(const Shape& shape) {
    return exact_shape(Shape(std::find_if(shape.begin(), shape.end(), [](int64_t n) { return n != 1; }), shape.end()));
}

// Has `rank` axes, unless the library's shape needs more.
inline Shape numpy_shape(const TensorShape& shape, size_t rank) {
    Shape axes;
    for (size_t d = TensorShape::num_max_dimensions; d--;)
        if (!axes.empty() || shape[d] != 1) axes.push_back(shape[d]);
    return with_rank(axes, rank);
}

inline void require_valid(const Status& status) {
    if (status) return;
    // The message reads "in FUNCTION FILE:LINE: REASON".
    std::string message = status.error_description();
    throw Unsupported("validate says: " + message.substr(message.find(": ") + 2));
}

}  // namespace acl
