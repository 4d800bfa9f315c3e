// Kernels that work along one axis see their input as the rows of a contiguous matrix.
#pragma once

#include <algorithm>

#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/strided.h"

namespace wb::cpu {

class Rows {
 public:
  // Moves the chosen axes to the end, copying if they are not contiguous there.
  Rows(const Tensor& x, AxisSet chosen) : order_(axes_last(x.rank(), chosen)) {
    for (int axis = 0; axis < x.rank(); ++axis) (chosen[axis] ? length : count) *= x.shape()[axis];
    data = contiguous(permuted(x, order_));
  }
  Rows(const Tensor& x, int64_t axis) : Rows(x, AxisSet().set(normalize_axis(axis, x.rank()))) {}

  // Room for a result with a row for each of these, and that result with the axes moved back.
  Tensor allocate_result(DType dtype) const {
    return allocate({dtype, data.shape()}, data.device());
  }
  Tensor restored(const Tensor& result) const {
    return permuted(result, inverse_permutation(order_));
  }

  Tensor data;
  int64_t count = 1, length = 1;

 private:
  static Tensor permuted(const Tensor& x, const Dims& order) {
    return std::ranges::is_sorted(order) ? x : strided::permute(x, order);
  }

  Dims order_;
};

}  // namespace wb::cpu
