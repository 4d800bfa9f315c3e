// What one file of kernels offers the others, and the device.
#pragma once

#include "devices/chain.h"

namespace wb::cpu {

bool can_chain(const Op& op, DType operand);
Tensors execute_chain(const Chain& chain, TensorSpan inputs);

// Divides totals that are still being made by `count`. False if one of them is not finite, which
// may be an overflow that the result itself does not have.
bool divide_totals(const Tensor& totals, double count);

// Replaces each row of a contiguous matrix of uint64 keys with the positions that sort it. The sort
// is stable.
void sort_keys(const Tensor& keys, int64_t length);

}  // namespace wb::cpu
