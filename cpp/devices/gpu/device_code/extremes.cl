// A block is shared among `parts` threads, and each gives the most extreme of what it read.
#include "devices/gpu/device_code/measure.h"

typedef struct {
  int64 along[kMaxAxes];
} BlockSizes;

FUNCTION bool beats(T a, T b, double centre) {
  const double ours = fabs((double)a - centre), theirs = fabs((double)b - centre);
  return b == b && (a != a || ours > theirs || (ours == theirs && a > b));
}

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* x, int64 x_at, const Axes whole,
           const BlockSizes steps, int64 cells, int64 parts, double centre) {
  if (ITEM >= cells * parts) return;
  Axes block = whole;
  int64 count = 1, cell = ITEM / parts;
  for (int axis = 0; axis < whole.rank; ++axis) {
    const int64 size = whole.sizes[axis], step = steps.along[axis];
    const int64 across = (size + step - 1) / step, start = cell % across * step;
    block.sizes[axis] = start + step < size ? step : size - start;
    count *= block.sizes[axis], cell /= across, x_at += start * whole.strides[axis];
  }
  X best = x[x_at];
  for (int64 i = ITEM % parts; i < count; i += parts) {
    const X other = x[x_at + place_of(block, i)];
    if (beats(measure(other), measure(best), centre)) best = other;
  }
  out[ITEM] = best;
}
