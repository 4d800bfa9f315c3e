// Copies between layouts.
#pragma once

#include "core/tensor.h"

namespace wb::cpu {

template <class T>
void copy_run(T* to, int64_t to_step, const T* from, int64_t from_step, int64_t length) {
  if (to_step == 1 && from_step == 1) {
    std::copy_n(from, length, to);
  } else if (to_step == 1 && from_step == 0) {
    std::fill_n(to, length, *from);
  } else {
    for (int64_t i = 0; i < length; ++i) to[i * to_step] = from[i * from_step];
  }
}

// Writes `from`, broadcast, over `to`: a value still being made, or a view of one.
void copy_into(const Tensor& to, const Tensor& from);

// `x` itself if it is contiguous, and otherwise a copy that is.
Tensor contiguous(const Tensor& x);

// `x` itself if it has the dtype. Defined in elementwise.cpp.
Tensor cast(const Tensor& x, DType dtype);

// Whether a row-major walk of `x` would miss the cache at every element.
bool is_large_transpose(const Tensor& x);

}  // namespace wb::cpu
