// Views, and the host's reckoning for copies and products, on any device that keeps strided memory.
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

// The kernels of `slice_update` and `concat`, from a device's way to write one value over another.
template <auto copy_into>
void update_slice(const Call& call, const Tensor& out) {
  if (&out.payload() != &call.inputs[0].payload()) copy_into(out, call.inputs[0]);
  copy_into(slice(out, call.attrs[0].key()), call.inputs[1]);
}

template <auto copy_into>
void concat(const Call& call, const Tensor& out) {
  const int axis = normalize_axis(call.attrs[0].integer(), out.rank());
  int64_t start = 0;
  for (const Tensor& part : call.inputs) {
    const int64_t stop = start + part.shape()[axis];
    copy_into(slice(out, range_along(axis, start, stop)), part);
    start = stop;
  }
}

struct BlasLayout {
  bool is_transposed;
  int64_t leading;
};

// Of a matrix with the strides `down` and `across`. BLAS needs one of them to be 1, and lines that
// do not overlap.
inline std::optional<BlasLayout> blas_layout(int64_t rows, int64_t columns, int64_t down,
                                             int64_t across) {
  if ((across == 1 || columns == 1) && (down >= columns || rows == 1)) {
    return {{false, rows == 1 ? columns : down}};
  }
  if ((down == 1 || rows == 1) && (across >= rows || columns == 1)) {
    return {{true, columns == 1 ? rows : across}};
  }
  return std::nullopt;
}

// What index tensors broadcast to.
inline Shape index_shape(TensorSpan indices) {
  Shape shape;
  for (const Tensor& index : indices) shape = wb::broadcast(shape, index.shape());
  return shape;
}

// What one index picks: the axes of `x` after the indexed ones.
inline Shape row_shape(const Tensor& x, TensorSpan indices) {
  return {x.shape().begin() + indices.size(), x.shape().end()};
}

}  // namespace wb::strided
