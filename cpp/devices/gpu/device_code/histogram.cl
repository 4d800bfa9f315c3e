// Each thread has a column of the counts to itself.
#include "devices/gpu/device_code/measure.h"

KERNEL run(GLOBAL int64* counts, int64 counts_at, GLOBAL const X* x, int64 x_at, const Axes axes,
           int64 count, int64 threads, GLOBAL const double* edges, int64 edges_at, int64 bins) {
  if (ITEM >= threads) return;
  for (int64 bin = 0; bin < bins; ++bin) counts[bin * threads + ITEM] = 0;
  for (int64 i = ITEM; i < count; i += threads) {
    const T value = measure(x[x_at + place_of(axes, i)]);
    int64 bin = 0;
    for (int64 last = bins - 1; bin < last;) {
      const int64 middle = (bin + last) / 2;
      if ((double)value < edges[middle])
        last = middle;
      else
        bin = middle + 1;
    }
    counts[bin * threads + ITEM] += is_finite(value);
  }
}
