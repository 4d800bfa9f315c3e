// Copies between layouts.
#pragma once

#include "core/tensor.h"

namespace wb::cpu {

// Writes `from`, broadcast, over `to`: a value still being made, or a view of one.
void copy_into(const Tensor& to, const Tensor& from);

// `x` itself if it is contiguous, and otherwise a copy that is.
Tensor contiguous(const Tensor& x);

// `x` itself if it has the dtype. Defined in elementwise.cpp.
Tensor cast(const Tensor& x, DType dtype);

// Whether a row-major walk of `x` would miss the cache at every element.
bool is_large_transpose(const Tensor& x);

}  // namespace wb::cpu
