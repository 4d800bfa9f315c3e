// The softmax of each row, or its LOGARITHM.
#include "devices/gpu/device_code/lanes.h"

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* x, int64 x_at, int64 rows, int64 length,
           int lanes) {
  SHARED T partial[GROUP_SIZE];
  const int64 row = ITEM / lanes, end = row < rows ? length : 0;
  x += x_at + row * length, out += out_at + row * length;
  T largest = LOWEST, total = 0;
  for (int64 i = LANE; i < end; i += lanes) largest = maximum(largest, load_X(x[i]));
  ACROSS_LANES(largest, maximum);
  for (int64 i = LANE; i < end; i += lanes) total += exp(load_X(x[i]) - largest);
  ACROSS_LANES(total, ADD);
  for (int64 i = LANE; i < end; i += lanes) {
    const T shifted = load_X(x[i]) - largest;
    out[i] = store_X(LOGARITHM ? shifted - log(total) : exp(shifted) / total);
  }
}
