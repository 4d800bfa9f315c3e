// Views that only compute a new layout, for any device that keeps strided memory.
#pragma once

#include "core/key.h"
#include "core/op.h"

namespace wb::strided {

inline Tensor broadcast(const Tensor& x, const Shape& shape) {
  return x.view(shape, {broadcast_strides(x.shape(), x.strides(), shape), x.layout().offset});
}

inline Tensor permute(const Tensor& x, const Dims& order) {
  Shape shape;
  Layout layout{{}, x.layout().offset};
  for (int64_t given : order) {
    const int axis = normalize_axis(given, x.rank());
    shape.push_back(x.shape()[axis]);
    layout.strides.push_back(x.strides()[axis]);
  }
  return x.view(std::move(shape), std::move(layout));
}

inline Tensor slice(const Tensor& x, const Key& key) {
  Window window = select(key, x.shape(), x.layout());
  if (window.shape.count() == 0) window.layout.offset = 0;  // It might lie outside the storage.
  return x.view(std::move(window.shape), std::move(window.layout));
}

// Null if no strides can express it.
inline Tensor reshape(const Tensor& x, const Shape& shape) {
  std::optional<Dims> strides = reshape_strides(x.shape(), x.strides(), shape);
  return strides ? x.view(shape, {std::move(*strides), x.layout().offset}) : Tensor();
}

// Calls `write(place, part)` for each input of a `concat`, with its place in the result.
void for_each_part(const Call& call, const Tensor& out, const auto& write) {
  const int axis = normalize_axis(call.attrs[0].integer(), out.rank());
  int64_t start = 0;
  for (const Tensor& part : call.inputs) {
    const int64_t stop = start + part.shape()[axis];
    write(slice(out, range_along(axis, start, stop)), part);
    start = stop;
  }
}

}  // namespace wb::strided
