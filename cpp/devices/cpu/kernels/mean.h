// The last step of a sum or a mean, which a fused chain shares with the kernel in reduction.cpp.
#pragma once

#include "core/tensor.h"

namespace wb::cpu {

// Divides totals that are still being made by `count`. False if one of them is not finite, which
// may be an overflow that the result itself does not have.
bool divide_totals(const Tensor& totals, double count);

}  // namespace wb::cpu
