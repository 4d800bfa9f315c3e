// The start of the preamble for CUDA. opencl.h defines the same words.

#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP_SIZE)
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define RESTRICT __restrict__
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define ALIGNED(n) __align__(n)
#define THREAD (int)threadIdx.x
#define GROUP (int64)blockIdx.x
#define as_float __uint_as_float
#define as_uint __float_as_uint
#define high_half __umul64hi
#define INFINITY as_float(0x7F800000u)
typedef long long int64;
typedef unsigned long long uint64;
