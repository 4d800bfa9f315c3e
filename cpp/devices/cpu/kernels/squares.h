// What a monitor needs of every gradient at every step, and so from one pass with no temporary.
#pragma once

#include "core/tensor.h"

namespace wb::cpu {

// Of the magnitudes of a floating-point value in host memory. The squares are taken in its own
// precision, or float32 if that is more, and so can overflow and underflow.
double sum_of_squares(const Tensor& x);

}  // namespace wb::cpu
