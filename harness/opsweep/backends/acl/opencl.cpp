// The OpenCL target.
#include <arm_compute/runtime/CL/CLScheduler.h>
#include <arm_compute/runtime/CL/functions/CLBitwiseAnd.h>
#include <arm_compute/runtime/CL/functions/CLBitwiseOr.h>
#include <arm_compute/runtime/CL/functions/CLBitwiseXor.h>
#include <arm_compute/runtime/CL/functions/CLComparison.h>
#include <arm_compute/runtime/CL/functions/CLElementwiseOperations.h>
#include <arm_compute/runtime/CL/functions/CLLaplacianReconstruct.h>
#include <arm_compute/runtime/CL/functions/CLPReluLayer.h>
#include <arm_compute/runtime/CL/functions/CLPixelWiseMultiplication.h>
#include <arm_compute/runtime/CL/functions/CLSelect.h>
#include <arm_compute/runtime/CL/functions/CLStridedSlice.h>

#include "opencl_hooks.hpp"
#include "operators.hpp"
#include "targets.hpp"

namespace acl {

struct OpenCL {
    using Tensor = CLTensor;
    using Pyramid = CLPyramid;
    using Add = CLArithmeticAddition;
    using Subtract = CLArithmeticSubtraction;
    using Multiply = CLPixelWiseMultiplication;
    using Divide = CLArithmeticDivision;
    using Power = CLElementwisePower;
    using Min = CLElementwiseMin;
    using Max = CLElementwiseMax;
    using SquaredDiff = CLElementwiseSquaredDiff;
    using PRelu = CLPReluLayer;
    using Compare = CLComparison;
    using And = CLBitwiseAnd;
    using Or = CLBitwiseOr;
    using Xor = CLBitwiseXor;
    using Select = CLSelect;
    using StridedSlice = CLStridedSlice;
    using LaplacianReconstruct = CLLaplacianReconstruct;

    // A CPU device works in this very memory, so there the guard bands see its stray writes.
    static Status attach(Tensor& tensor, opsweep::Guarded& memory) {
        cl::Buffer buffer(CLScheduler::get().context(), CL_MEM_USE_HOST_PTR, memory.bytes(), memory.data());
        return tensor.allocator()->import_memory(buffer);
    }
    // Mapping brings the host's memory up to date.
    static void run(IFunction& function, const std::vector<Tensor*>& tensors) {
        function.run();
        for (Tensor* tensor : tensors) {
            tensor->map();
            tensor->unmap();
        }
        CLScheduler::get().sync();
    }
};

void start_opencl(opsweep::Greeting& greeting) {
    // The library looks for libOpenCL.so, a name that only development packages install.
    if (!CLSymbols::get().load("libOpenCL.so.1") && !opencl_is_available())
        throw std::runtime_error("no OpenCL library was found");
    hooks::install();
    CLScheduler::get().default_init();
    const cl::Device& device = CLKernelLibrary::get().get_device();
    greeting.description["device"] = device.getInfo<CL_DEVICE_NAME>();
    greeting.description["driver"] = hooks::device_version + ", " + device.getInfo<CL_DRIVER_VERSION>();
    greeting.description["proof"] = "the library's calls to clEnqueueNDRangeKernel, counted for each case";
    greeting.conventions.push_back({"requantize-ties-to-even",
                                    "elementwise_operation_quantized.cl adds the offset, then converts with _rte",
                                    {"quantized_prelu"}});
}

opsweep::Answer run_opencl(const opsweep::Case& c) try {
    hooks::CaseScope scope;
    opsweep::Tensor output = Operators<OpenCL>(c).run();
    return {std::move(output), hooks::launches ? "opencl" : "", hooks::launches ? "" : "no kernel was launched"};
} catch (const cl::Error& error) {
    throw std::runtime_error(std::string(error.what()) + " gave OpenCL's error " + std::to_string(error.err()));
}

}  // namespace acl
