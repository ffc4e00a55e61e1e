// The memory behind one case's tensors.
#pragma once

#include <arm_compute/runtime/IFunction.h>

#include "shapes.hpp"

namespace acl {

// Calls visit(offset in the padded tensor, offset in a dense one, bytes) for each row.
template <typename Visit> void for_each_row(const ITensorInfo& info, Visit visit) {
    const TensorShape& shape = info.tensor_shape();
    size_t row_bytes = shape[0] * info.element_size(), rows = shape.total_size_upper(1);
    if (!info.has_padding()) return visit(0, 0, rows * row_bytes);
    for (size_t row = 0; row < rows; ++row) {
        size_t offset = info.offset_first_element_in_bytes();
        for (size_t d = 1, rest = row; rest; rest /= shape[d++]) offset += rest % shape[d] * info.strides_in_bytes()[d];
        visit(offset, row * row_bytes, row_bytes);
    }
}

// Runs a configured function, which has by then asked for the padding that it needs. All padding starts as
// poison, so a border that the library forgets to fill reaches the result. The library may write to padding, but
// not to an input's elements, nor to the guard bands beyond the padding.
template <typename Target>
void execute(IFunction& function, const opsweep::Case& c, const std::vector<typename Target::Tensor*>& inputs,
             typename Target::Tensor& output, opsweep::Tensor& result) {
    std::vector<typename Target::Tensor*> tensors = inputs;
    tensors.push_back(&output);
    // A kernel that forgets to broadcast reads a whole row: that too should meet poison, and not whatever is there.
    size_t band = 256 + output.info()->dimension(0) * sizeof(double);
    std::vector<opsweep::Guarded> buffers;
    for (size_t n = 0; n < tensors.size(); ++n) {
        uint8_t* padded = buffers.emplace_back(tensors[n]->info()->total_size(), band).data();
        if (n < inputs.size())
            for_each_row(*inputs[n]->info(), [&](size_t at, size_t dense, size_t bytes) {
                std::memcpy(padded + at, c.inputs[n].data<uint8_t>() + dense, bytes);
            });
        Status status = Target::attach(*tensors[n], buffers[n]);
        if (!status) throw std::runtime_error(status.error_description());
    }

    Target::run(function, tensors);

    for (size_t n = 0; n < inputs.size(); ++n) {
        std::string name = "input " + std::to_string(n);
        buffers[n].check(name + "'s padded buffer");
        for_each_row(*inputs[n]->info(), [&](size_t at, size_t dense, size_t bytes) {
            if (std::memcmp(buffers[n].data() + at, c.inputs[n].data<uint8_t>() + dense, bytes))
                throw opsweep::MemoryFault("changed " + name);
        });
    }
    buffers.back().check("the output's padded buffer");
    for_each_row(*output.info(), [&](size_t at, size_t dense, size_t bytes) {
        std::memcpy(result.data<uint8_t>() + dense, buffers.back().data() + at, bytes);
    });
}

}  // namespace acl
