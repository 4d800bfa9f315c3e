// Reduces chunks of X to Out, combining in T from START by COMBINE, a formula of `a` and `b`.
#include "devices/gpu/device_code/chunks.h"

FUNCTION T combine(T a, T b) { return COMBINE; }

KERNEL run(GLOBAL Out* out, int64 out_at, GLOBAL const X* x, int64 x_at, const Chunking by,
           float element_factor, float count_factor, int64 count) {
  SHARED T partial[GROUP_SIZE];
  const Chunk own = own_chunk(by);
  const int lanes = by.lanes;
  x += x_at + own.outer * by.length * by.inner + own.column;
  T total = START;
  #pragma unroll 8
  for (int64 i = own.start + LANE; i < own.end; i += lanes) {
    const T element = load_X(x[i * by.inner]);
    total = combine(total, IS_MEAN ? element * T(element_factor) : element);
  }
  ACROSS_LANES(total, combine);
  if (IS_MEAN) total /= T(count) * T(count_factor);
  if (own.result < by.results && LANE == 0) out[out_at + own.result] = store_Out((Out_t)total);
}
