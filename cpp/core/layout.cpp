#include "core/layout.h"

namespace wb {

Dims broadcast_strides(const Shape& from, const Dims& strides, const Shape& to) {
  Dims result(to.size(), 0);
  const int added = to.rank() - from.rank();
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (from[axis] != 1) result[added + axis] = strides[axis];
  }
  return result;
}

std::optional<Dims> reshape_strides(const Shape& from, const Dims& strides, const Shape& to) {
  if (from.count() == 0 || is_row_major(from, strides)) return row_major_strides(to);

  // From the innermost axis out, carve each new axis off a run of evenly spaced elements. When
  // the run is too short, the next old axis must continue it.
  Dims result(to.size());
  int old_axis = from.rank() - 1;
  int64_t run = 1, step = 1;
  for (int axis = to.rank() - 1; axis >= 0; --axis) {
    for (; run % to[axis] != 0; --old_axis) {
      if (from[old_axis] == 1) continue;
      if (run == 1) step = strides[old_axis];
      if (strides[old_axis] != step * run) return std::nullopt;
      run *= from[old_axis];
    }
    result[axis] = step;
    step *= to[axis];
    run /= to[axis];
  }
  return result;
}

}  // namespace wb
