// What CUDA gives a kernel, for the host's compiler.
#include <math.h>

#include <tuple>

#include "launch.h"

#undef INFINITY
#define __global__
#define __device__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __align__(n) __attribute__((aligned(n)))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __umul64hi(a, b) ((unsigned long long)((unsigned __int128)(a) * (b) >> 64))

template <class T>
T copied_from(const void* bytes) {
  T copy;
  __builtin_memcpy(&copy, bytes, sizeof(copy));
  return copy;
}

// As the driver does, it copies the arguments at once, each by the size that the kernel gives it.
template <class... Parameters>
struct Bound : Launch {
  Bound(void (*kernel)(Parameters...), void** given)
      : kernel(kernel), arguments{copied_from<Parameters>(*given++)...} {}
  void run_thread() override { std::apply(kernel, arguments); }

  void (*kernel)(Parameters...);
  std::tuple<Parameters...> arguments;
};
