// What we call of OpenCL 1.2. A test compares these tables with Khronos's headers. Handles are
// plain pointers.
#pragma once

#include <cstddef>
#include <cstdint>

// clang-format off
#define WB_OPENCL_FUNCTIONS(ROW)                                                                   \
  ROW(int, clGetPlatformIDs, (unsigned, void**, unsigned*))                                        \
  ROW(int, clGetDeviceIDs, (void*, uint64_t, unsigned, void**, unsigned*))                         \
  ROW(int, clGetDeviceInfo, (void*, unsigned, size_t, void*, size_t*))                             \
  ROW(void*, clCreateContext, (const intptr_t*, unsigned, void* const*, void*, void*, int*))       \
  ROW(void*, clCreateCommandQueue, (void*, void*, uint64_t, int*))                                 \
  ROW(void*, clCreateBuffer, (void*, uint64_t, size_t, void*, int*))                               \
  ROW(int, clReleaseMemObject, (void*))                                                            \
  ROW(int, clEnqueueWriteBuffer, (void*, void*, unsigned, size_t, size_t, const void*, unsigned,   \
                                  void* const*, void**))                                           \
  ROW(int, clEnqueueReadBuffer, (void*, void*, unsigned, size_t, size_t, void*, unsigned,          \
                                 void* const*, void**))                                            \
  ROW(void*, clCreateProgramWithSource, (void*, unsigned, const char**, const size_t*, int*))      \
  ROW(void*, clCreateProgramWithBinary, (void*, unsigned, void* const*, const size_t*,             \
                                         const unsigned char**, int*, int*))                       \
  ROW(int, clBuildProgram, (void*, unsigned, void* const*, const char*, void*, void*))             \
  ROW(int, clGetProgramBuildInfo, (void*, void*, unsigned, size_t, void*, size_t*))                \
  ROW(int, clGetProgramInfo, (void*, unsigned, size_t, void*, size_t*))                            \
  ROW(int, clReleaseProgram, (void*))                                                              \
  ROW(void*, clCreateKernel, (void*, const char*, int*))                                           \
  ROW(int, clSetKernelArg, (void*, unsigned, size_t, const void*))                                 \
  ROW(int, clEnqueueNDRangeKernel, (void*, void*, unsigned, const size_t*, const size_t*,          \
                                    const size_t*, unsigned, void* const*, void**))                \
  ROW(int, clEnqueueMarkerWithWaitList, (void*, unsigned, void* const*, void**))                   \
  ROW(int, clGetEventProfilingInfo, (void*, unsigned, size_t, void*, size_t*))                     \
  ROW(int, clFlush, (void*))                                                                       \
  ROW(int, clGetEventInfo, (void*, unsigned, size_t, void*, size_t*))                              \
  ROW(int, clReleaseEvent, (void*))

#define WB_OPENCL_CONSTANTS(ROW)                                                                   \
  ROW(kNoDevice, CL_DEVICE_NOT_FOUND, -1)                                                          \
  ROW(kAllocationFailed, CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                                     \
  ROW(kOutOfResources, CL_OUT_OF_RESOURCES, -5)                                                    \
  ROW(kOutOfHostMemory, CL_OUT_OF_HOST_MEMORY, -6)                                                 \
  ROW(kBufferTooLarge, CL_INVALID_BUFFER_SIZE, -61)                                                \
  ROW(kComplete, CL_COMPLETE, 0)                                                                   \
  ROW(kCpuType, CL_DEVICE_TYPE_CPU, 2)                                                             \
  ROW(kGpuType, CL_DEVICE_TYPE_GPU, 4)                                                             \
  ROW(kAcceleratorType, CL_DEVICE_TYPE_ACCELERATOR, 8)                                             \
  ROW(kReadAndWrite, CL_MEM_READ_WRITE, 1)                                                         \
  ROW(kType, CL_DEVICE_TYPE, 0x1000)                                                               \
  ROW(kLargestGroup, CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                                        \
  ROW(kMemoryBytes, CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)                                             \
  ROW(kName, CL_DEVICE_NAME, 0x102B)                                                               \
  ROW(kDriverVersion, CL_DRIVER_VERSION, 0x102D)                                                   \
  ROW(kVersion, CL_DEVICE_VERSION, 0x102F)                                                         \
  ROW(kExtensions, CL_DEVICE_EXTENSIONS, 0x1030)                                                   \
  ROW(kBinarySizes, CL_PROGRAM_BINARY_SIZES, 0x1165)                                               \
  ROW(kBinaries, CL_PROGRAM_BINARIES, 0x1166)                                                      \
  ROW(kBuildLog, CL_PROGRAM_BUILD_LOG, 0x1183)                                                     \
  ROW(kProfiling, CL_QUEUE_PROFILING_ENABLE, 2)                                                    \
  ROW(kWhenQueued, CL_PROFILING_COMMAND_QUEUED, 0x1280)                                            \
  ROW(kWhenEnded, CL_PROFILING_COMMAND_END, 0x1283)                                                \
  ROW(kEventStatus, CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)
// clang-format on
