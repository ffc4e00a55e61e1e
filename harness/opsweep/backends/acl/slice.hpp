// A slice as the library takes it: one position for each axis, innermost first, with three of the five masks.
#pragma once

#include "shapes.hpp"

namespace acl {

class Slice {
public:
    Coordinates starts, ends;
    BiStrides strides;
    int32_t begin_mask = 0, end_mask = 0, shrink_mask = 0;

    Slice(const opsweep::Json& params, size_t rank) : axes_left_(rank) {
        auto at = [&](const char* key, size_t n) { return params[key].items()[n].integer(); };
        size_t positions = params["begin"].items().size(), named_axes = 0;
        for (size_t n = 0; n < positions; ++n) named_axes += !at("ellipsis_mask", n) && !at("new_axis_mask", n);

        for (size_t n = 0; n < positions; ++n) {
            if (at("ellipsis_mask", n)) {
                keep_whole(rank - named_axes);
            } else if (at("new_axis_mask", n)) {
                is_new_.push_back(true);
            } else {
                add({at("begin", n), at("end", n), at("strides", n), at("begin_mask", n) != 0, at("end_mask", n) != 0,
                     at("shrink_axis_mask", n) != 0});
            }
        }
        keep_whole(axes_left_);
        if (!rank) set(0, whole);  // a scalar is a tensor of one element
    }

    // The shape that the library chose, with the new axes put in.
    Shape output_shape(const TensorShape& chosen) const {
        Shape shape = numpy_shape(chosen, std::count(is_new_.begin(), is_new_.end(), false));
        for (size_t axis = 0; axis < is_new_.size(); ++axis)
            if (is_new_[axis]) shape.insert(shape.begin() + axis, 1);
        return shape;
    }

private:
    struct Position {
        int64_t begin, end, stride;
        bool no_begin, no_end, shrink;
    };
    static constexpr Position whole = {0, 0, 1, true, true, false};

    size_t axes_left_;
    std::vector<bool> is_new_;  // for each axis of the output

    static int narrowed(int64_t number) {
        if (number != static_cast<int>(number)) throw Unsupported("Coordinates hold 32-bit integers");
        return static_cast<int>(number);
    }
    void set(size_t dimension, const Position& position) {
        starts.set(dimension, narrowed(position.begin));
        ends.set(dimension, narrowed(position.end));
        strides.set(dimension, narrowed(position.stride));
        begin_mask |= position.no_begin << dimension;
        end_mask |= position.no_end << dimension;
        shrink_mask |= position.shrink << dimension;
    }
    void add(const Position& position) {
        set(--axes_left_, position);
        if (!position.shrink) is_new_.push_back(false);
    }
    void keep_whole(size_t axes) {
        while (axes--) add(whole);
    }
};

}  // namespace acl
