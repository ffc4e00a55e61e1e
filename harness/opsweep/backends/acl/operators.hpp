// Each operator as one of the library's functions. `Target` names the NEON or the OpenCL classes.
#pragma once

#include <arm_compute/core/PyramidInfo.h>

#include "slice.hpp"
#include "workspace.hpp"

namespace acl {

template <typename Target> class Operators {
public:
    explicit Operators(const opsweep::Case& current) : c(current) {}

    opsweep::Tensor run() {
        const std::string& op = c.op;
        if (op == "add") return binary<typename Target::Add>(ConvertPolicy::WRAP);
        if (op == "sub") return binary<typename Target::Subtract>(ConvertPolicy::WRAP);
        if (op == "mul") return binary<typename Target::Multiply>(1.0f, ConvertPolicy::WRAP, RoundingPolicy::TO_ZERO);
        if (op == "div") return binary<typename Target::Divide>();
        if (op == "pow") return binary<typename Target::Power>();
        if (op == "min") return binary<typename Target::Min>();
        if (op == "max") return binary<typename Target::Max>();
        if (op == "squared_diff") return binary<typename Target::SquaredDiff>();
        if (op == "prelu" || op == "quantized_prelu") return binary<typename Target::PRelu>();
        if (op == "arithmetic_add") return binary<typename Target::Add>(overflow());
        if (op == "pixelwise_mul") return binary<typename Target::Multiply>(real("scale"), overflow(), rounding());
        if (op == "equal") return compare(ComparisonOperation::Equal);
        if (op == "greater") return compare(ComparisonOperation::Greater);
        if (op == "less") return compare(ComparisonOperation::Less);
        if (op == "bitwise_and") return bitwise<typename Target::And>();
        if (op == "bitwise_or") return bitwise<typename Target::Or>();
        if (op == "bitwise_xor") return bitwise<typename Target::Xor>();
        if (op == "where") return select();
        if (op == "strided_slice") return slice();
        if (op == "laplacian_reconstruct") return reconstruct();
        throw Unsupported("the library has no function for " + op);
    }

private:
    using Tensor = typename Target::Tensor;

    const opsweep::Case& c;
    Tensor a, b, condition, output;

    float real(const std::string& key) const { return static_cast<float>(c.params[key].number()); }
    ConvertPolicy overflow() const {
        return c.params["overflow"].text() == "wrap" ? ConvertPolicy::WRAP : ConvertPolicy::SATURATE;
    }
    RoundingPolicy rounding() const {
        const std::string& name = c.params["rounding"].text();
        if (name == "to_zero") return RoundingPolicy::TO_ZERO;
        return name == "nearest_up" ? RoundingPolicy::TO_NEAREST_UP : RoundingPolicy::TO_NEAREST_EVEN;
    }
    std::string output_dtype() const {
        if (c.op == "equal" || c.op == "greater" || c.op == "less") return "bool";
        return c.params.has("out_dtype") ? c.params["out_dtype"].text() : c.inputs.back().dtype;
    }
    size_t highest_rank() const {
        size_t rank = 0;
        for (const opsweep::Tensor& input : c.inputs) rank = std::max(rank, input.shape.size());
        return rank;
    }

    // `role` is how the params of quantized_prelu name the tensor.
    void init(Tensor& tensor, const TensorShape& shape, const std::string& dtype, const std::string& role = "") const {
        TensorInfo info(shape, 1, c.op == "quantized_prelu" ? DataType::QASYMM8 : data_type(dtype));
        if (c.op == "quantized_prelu")
            info.set_quantization_info(QuantizationInfo(real(role + "_scale"), c.params[role + "_offset"].integer()));
        tensor.allocator()->init(info);
    }
    void init_binary() {
        init(a, usual_shape(c.inputs[0].shape), c.inputs[0].dtype, "x");
        init(b, usual_shape(c.inputs[1].shape), c.inputs[1].dtype, "slope");
        TensorShape shape = TensorShape::broadcast_shape(a.info()->tensor_shape(), b.info()->tensor_shape());
        init(output, shape, output_dtype(), "out");
    }
    opsweep::Tensor finish(IFunction& function, const std::vector<Tensor*>& inputs, const Shape& shape,
                           const std::string& dtype) {
        opsweep::Tensor result(dtype, shape);
        execute<Target>(function, c, inputs, output, result);
        return result;
    }
    opsweep::Tensor finish(IFunction& function, const std::vector<Tensor*>& inputs) {
        return finish(function, inputs, numpy_shape(output.info()->tensor_shape(), highest_rank()), output_dtype());
    }

    template <typename Function, typename... Settings> opsweep::Tensor binary(Settings... settings) {
        init_binary();
        require_valid(Function::validate(a.info(), b.info(), output.info(), settings...));
        Function function;
        function.configure(&a, &b, &output, settings...);
        return finish(function, {&a, &b});
    }

    // The library's true is 255. Swapping it with 1 leaves any other byte wrong.
    opsweep::Tensor compare(ComparisonOperation operation) {
        opsweep::Tensor result = binary<typename Target::Compare>(operation);
        uint8_t* bytes = result.data<uint8_t>();
        std::transform(bytes, bytes + result.size(), bytes, [](uint8_t v) { return v == 255 ? 1 : v == 1 ? 255 : v; });
        return result;
    }

    // These have no validate, so the limits are those that their headers and assertions state.
    template <typename Function> opsweep::Tensor bitwise() {
        init_binary();
        if (c.inputs[0].dtype != "uint8") throw Unsupported("the bitwise functions take U8 only");
        if (with_rank(c.inputs[0].shape, highest_rank()) != with_rank(c.inputs[1].shape, highest_rank()))
            throw Unsupported("the bitwise functions do not broadcast");
        Function function;
        function.configure(&a, &b, &output);
        return finish(function, {&a, &b});
    }

    // A condition of one dimension picks along the outermost axis, which NumPy spells (N, 1, ..., 1).
    // Any other is given the branches' rank, so that the library cannot take it for one of those.
    opsweep::Tensor select() {
        Shape picks = with_rank(c.inputs[0].shape, highest_rank());
        Shape x = with_rank(c.inputs[1].shape, highest_rank()), y = with_rank(c.inputs[2].shape, highest_rank());
        if (picks != x && static_cast<size_t>(picks[0]) == opsweep::element_count(picks)) picks.resize(1);
        init(condition, exact_shape(picks), "bool");
        init(a, exact_shape(x), output_dtype());
        init(b, exact_shape(y), output_dtype());
        init(output, exact_shape(x), output_dtype());
        require_valid(Target::Select::validate(condition.info(), a.info(), b.info(), output.info()));
        typename Target::Select function;
        function.configure(&condition, &a, &b, &output);
        return finish(function, {&condition, &a, &b});
    }

    // The output starts without a shape, so that the library works it out.
    opsweep::Tensor slice() {
        init(a, exact_shape(c.inputs[0].shape), c.inputs[0].dtype);
        Slice s(c.params, c.inputs[0].shape.size());
        require_valid(Target::StridedSlice::validate(a.info(), output.info(), s.starts, s.ends, s.strides, s.begin_mask,
                                                     s.end_mask, s.shrink_mask));
        typename Target::StridedSlice function;
        function.configure(&a, &output, s.starts, s.ends, s.strides, s.begin_mask, s.end_mask, s.shrink_mask);
        return finish(function, {&a}, s.output_shape(output.info()->tensor_shape()), output_dtype());
    }

    // A case lists its levels from the smallest, and a pyramid from the largest. There is no validate.
    opsweep::Tensor reconstruct() {
        size_t levels = c.inputs.size() - 1;
        TensorShape largest = usual_shape(c.inputs.back().shape);
        typename Target::Pyramid pyramid;
        pyramid.init(PyramidInfo(levels, SCALE_PYRAMID_HALF, largest, Format::S16));
        a.allocator()->init(TensorInfo(usual_shape(c.inputs[0].shape), Format::S16));
        output.allocator()->init(TensorInfo(largest, Format::U8));
        std::vector<Tensor*> inputs = {&a};
        while (levels--) inputs.push_back(pyramid.get_pyramid_level(levels));
        typename Target::LaplacianReconstruct function;
        function.configure(&pyramid, &a, &output, BorderMode::REPLICATE, 0);
        return finish(function, inputs, numpy_shape(output.info()->tensor_shape(), 2), "uint8");
    }
};

}  // namespace acl
