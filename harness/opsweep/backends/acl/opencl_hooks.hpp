// The library reaches OpenCL through a table of functions. Three of them are wrapped here.
#pragma once

#include <arm_compute/core/CL/OpenCL.h>

#include <opsweep.hpp>

namespace acl::hooks {

inline std::string device_version;  // as the driver gives it
inline int launches = 0;
inline std::optional<opsweep::Building> building;

// A driver may finish compiling only at a kernel's first launch, so a build lasts to the end of its case.
struct CaseScope {
    CaseScope() { launches = 0; }
    ~CaseScope() { building.reset(); }
};

inline bool is_pocl() { return device_version.find("PoCL") != std::string::npos; }

inline void replace(std::string& text, std::string_view old, std::string_view fresh) {
    if (size_t at = text.find(old); at != std::string::npos) text.replace(at, old.size(), fresh);
}

inline void install() {
    arm_compute::CLSymbols& table = arm_compute::CLSymbols::get();

    // Release 20.08 is older than OpenCL 3.0, and refuses a device that reports it.
    table.clGetDeviceInfo_ptr = [real = table.clGetDeviceInfo_ptr](cl_device_id device, cl_device_info name,
                                                                  size_t size, void* value, size_t* needed) {
        cl_int status = real(device, name, size, value, needed);
        if (auto text = static_cast<char*>(value); text && status == CL_SUCCESS && name == CL_DEVICE_VERSION) {
            device_version = text;
            if (!std::strncmp(text, "OpenCL 3.", 9)) text[7] = '2';
        }
        return status;
    };

    // The library then asks for OpenCL C 2.0, which PoCL 3.1 lacks.
    table.clBuildProgram_ptr = [real = table.clBuildProgram_ptr](cl_program program, cl_uint count,
                                                                const cl_device_id* devices, const char* given,
                                                                void (*notify)(cl_program, void*), void* data) {
        std::string options = given ? given : "";
        if (is_pocl()) replace(options, "-cl-std=CL2.0", "-cl-std=CL1.2");
        if (!building) building.emplace("an OpenCL program with " + options);
        return real(program, count, devices, options.c_str(), notify, data);
    };

    // It also counts on 2.0's uneven work-groups. PoCL lacks those too, and then picks a size that fits.
    table.clEnqueueNDRangeKernel_ptr = [real = table.clEnqueueNDRangeKernel_ptr](
                                           cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
                                           const size_t* global, const size_t* local, auto... events) {
        ++launches;
        for (cl_uint d = 0; local && d < rank; ++d)
            if (global[d] % local[d] && is_pocl()) local = nullptr;
        return real(queue, kernel, rank, offset, global, local, events...);
    };
}

}  // namespace acl::hooks
