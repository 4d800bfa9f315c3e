// Runs a fused chain tile by tile, so that what lies between its ops never leaves the L1 cache.
// It calls the loops that the ops call alone, and so gives the same bits.
#pragma once

#include "devices/chain.h"

namespace wb::cpu {

bool can_chain(const Op& op, DType operand);
Tensors execute_chain(const Chain& chain, TensorSpan inputs);

}  // namespace wb::cpu
