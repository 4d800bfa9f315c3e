// The start of the preamble for OpenCL. cuda.h defines the same words.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#else
#define NO_DOUBLE
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#define RESTRICT restrict
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ALIGNED(n) __attribute__((aligned(n)))
#define THREAD (int)get_local_id(0)
#define GROUP (int64)get_group_id(0)
#define high_half mul_hi
typedef long int64;
typedef unsigned long uint64;
