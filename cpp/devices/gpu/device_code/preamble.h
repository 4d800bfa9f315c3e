// What every kernel starts with, after GROUP_SIZE and either cuda.h or opencl.h.

// THREAD counts within a group, and ITEM among all threads.
#define ITEM (GROUP * GROUP_SIZE + THREAD)
#define WRAPPING(x) (uint64)(x)
// There are no such names for narrower integers, since OpenCL has vectors named int8 and uint16.
typedef unsigned int uint32;
typedef struct ALIGNED(16) {
  uint64 halves[2];
} Bytes16;

#include "core/portable/half.h"
