// The stable sort behind `sorting_order` and random permutations.
#pragma once

#include "core/tensor.h"

namespace wb::cpu {

// Replaces each row of a contiguous matrix of uint64 keys with the positions that sort it.
void sort_keys(const Tensor& keys, int64_t length);

}  // namespace wb::cpu
