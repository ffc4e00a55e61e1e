// The NEON target.
#include <arm_compute/runtime/NEON/functions/NEArithmeticAddition.h>
#include <arm_compute/runtime/NEON/functions/NEArithmeticSubtraction.h>
#include <arm_compute/runtime/NEON/functions/NEBitwiseAnd.h>
#include <arm_compute/runtime/NEON/functions/NEBitwiseOr.h>
#include <arm_compute/runtime/NEON/functions/NEBitwiseXor.h>
#include <arm_compute/runtime/NEON/functions/NEElementwiseOperations.h>
#include <arm_compute/runtime/NEON/functions/NELaplacianReconstruct.h>
#include <arm_compute/runtime/NEON/functions/NEPReluLayer.h>
#include <arm_compute/runtime/NEON/functions/NEPixelWiseMultiplication.h>
#include <arm_compute/runtime/NEON/functions/NESelect.h>
#include <arm_compute/runtime/NEON/functions/NEStridedSlice.h>
#include <arm_compute/runtime/Scheduler.h>

#include "operators.hpp"
#include "targets.hpp"

namespace acl {

struct Neon {
    using Tensor = arm_compute::Tensor;
    using Pyramid = arm_compute::Pyramid;
    using Add = NEArithmeticAddition;
    using Subtract = NEArithmeticSubtraction;
    using Multiply = NEPixelWiseMultiplication;
    using Divide = NEElementwiseDivision;
    using Power = NEElementwisePower;
    using Min = NEElementwiseMin;
    using Max = NEElementwiseMax;
    using SquaredDiff = NEElementwiseSquaredDiff;
    using PRelu = NEPReluLayer;
    using Compare = NEElementwiseComparison;
    using And = NEBitwiseAnd;
    using Or = NEBitwiseOr;
    using Xor = NEBitwiseXor;
    using Select = NESelect;
    using StridedSlice = NEStridedSlice;
    using LaplacianReconstruct = NELaplacianReconstruct;

    static Status attach(Tensor& tensor, opsweep::Guarded& memory) {
        return tensor.allocator()->import_memory(memory.data());
    }
    static void run(IFunction& function, const std::vector<Tensor*>&) { function.run(); }
};

void start_neon(opsweep::Greeting& greeting) {
    // More than one, so that windows are split; and as many on every machine, so that they are split alike.
    Scheduler::get().set_num_threads(2);
    greeting.description["device"] = "AArch64 NEON";
}

opsweep::Answer run_neon(const opsweep::Case& c) { return Operators<Neon>(c).run(); }

}  // namespace acl
