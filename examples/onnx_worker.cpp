// An engine that reads ONNX, through its C++ API: here OpenVINO, whose Python package holds its headers.
//     ov=$(python -c "import openvino; print(openvino.__path__[0])")
//     flags="-std=c++17 -Iharness/opsweep/include -isystem $ov/include -Wl,-rpath,$ov/libs"
//     g++ $flags examples/onnx_worker.cpp "$ov"/libs/libopenvino.so.* -o onnx_worker
//     opsweep run --depth=quick --backend=exec,command=./onnx_worker
#include <openvino/runtime/core.hpp>
#include <opsweep.hpp>

static const std::map<std::string, ov::element::Type> types = {
    {"float32", ov::element::f32}, {"int32", ov::element::i32},
    {"int64", ov::element::i64},   {"bool", ov::element::boolean}};

static opsweep::Tensor copy_of(const ov::Tensor& result) {
    auto is_its = [&](const auto& named) { return named.second == result.get_element_type(); };
    auto type = std::find_if(types.begin(), types.end(), is_its);
    if (type == types.end()) throw opsweep::Unsupported("float32, int32, int64 and bool only");
    ov::Shape shape = result.get_shape();
    opsweep::Tensor output(type->first, {shape.begin(), shape.end()});
    std::copy_n(static_cast<const uint8_t*>(result.data()), result.get_byte_size(), output.memory.data());
    return output;
}

static opsweep::Model load(const std::string& model) {
    static ov::Core core;
    auto exact = ov::hint::inference_precision(ov::element::f32);
    ov::InferRequest request = core.compile_model(model, ov::Tensor(), "CPU", exact).create_infer_request();
    return [request](const opsweep::Feeds& feeds) mutable {
        for (const opsweep::Feed& feed : feeds) {
            if (!types.count(feed.dtype)) throw opsweep::Unsupported("float32, int32, int64 and bool only");
            ov::Shape shape(feed.shape.begin(), feed.shape.end());
            request.set_tensor(feed.name, ov::Tensor(types.at(feed.dtype), shape, feed.data<void>()));
        }
        request.infer();
        return copy_of(request.get_output_tensor(0));
    };
}

int main() {
    auto start = [](opsweep::Greeting& greeting) { greeting.description = {{"device", "OpenVINO's CPU plugin"}}; };
    return opsweep::serve_onnx(start, load);
}
