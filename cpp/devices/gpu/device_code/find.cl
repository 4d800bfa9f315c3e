// Each thread gives how far from `start` its first match is, or else `count`.
#include "devices/gpu/device_code/measure.h"

KERNEL run(GLOBAL int64* out, int64 out_at, GLOBAL const X* x, int64 x_at, const Axes axes,
           int64 count, int64 threads, int64 start, T sought) {
  if (ITEM >= threads) return;
  int64 i = ITEM;
  for (; i < count; i += threads) {
    const T value = measure(x[x_at + place_of(axes, start + i - (start + i < count ? 0 : count))]);
    const bool is_alike = !is_finite(value) && (value != value) == (sought != sought);
    if (is_finite(sought) ? value == sought : is_alike) break;
  }
  out[ITEM] = i < count ? i : count;
}
