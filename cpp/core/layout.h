// Where the elements of a strided value lie in its storage. Host and GPU memory share this.
#pragma once

#include <optional>

#include "core/shape.h"

namespace wb {

// In elements, not bytes. A stride may be negative (reversed) or zero (broadcast).
struct Layout {
  Dims strides;
  int64_t offset = 0;
};

inline Dims row_major_strides(const Shape& shape) {
  Dims strides(shape.size());
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

inline bool is_row_major(const Shape& shape, const Dims& strides) {
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

// The strides that read a value of shape `from` as if it had been broadcast to `to`.
Dims broadcast_strides(const Shape& from, const Dims& strides, const Shape& to);

// The strides that read the same elements in the shape `to`, if any do.
std::optional<Dims> reshape_strides(const Shape& from, const Dims& strides, const Shape& to);

}  // namespace wb
