// Each target is compiled apart, because the library's headers are slow to compile.
#pragma once

#include <opsweep.hpp>

namespace acl {

void start_neon(opsweep::Greeting& greeting);
opsweep::Answer run_neon(const opsweep::Case& c);

void start_opencl(opsweep::Greeting& greeting);
opsweep::Answer run_opencl(const opsweep::Case& c);

}  // namespace acl
