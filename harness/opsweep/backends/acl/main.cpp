// Arm Compute Library as an opsweep backend. The one argument is the target.
#include <arm_compute/core/Version.h>

#include "targets.hpp"

// Those of operators.hpp. The library's own validation says which dtypes each takes.
static const char* const OPERATORS[] = {
    "add", "sub", "mul", "div", "pow", "min", "max", "squared_diff", "equal", "greater", "less",
    "bitwise_and", "bitwise_or", "bitwise_xor", "where", "prelu", "strided_slice",
    "pixelwise_mul", "arithmetic_add", "quantized_prelu", "laplacian_reconstruct",
};

// The library describes itself as "arm_compute_version=v20.08 Build options: ...".
static std::string library_version() {
    std::string about = arm_compute::build_information();
    size_t start = about.find("=v") + 2;
    return about.substr(start, about.find(' ') - start);
}

int main(int argc, char** argv) {
    std::string target = argc == 2 ? argv[1] : "";
    auto start = [&](opsweep::Greeting& greeting) {
        if (target != "neon" && target != "opencl") throw opsweep::BadOption("the target must be neon or opencl");
        greeting.options["target"] = target;
        greeting.description["version"] = library_version();
        for (const char* op : OPERATORS) greeting.supported_operators[op] = {};
        (target == "neon" ? acl::start_neon : acl::start_opencl)(greeting);
    };
    return opsweep::serve(start, target == "neon" ? acl::run_neon : acl::run_opencl);
}
