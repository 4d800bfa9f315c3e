// Casts an op's inputs to the dtypes that its descriptor asks for. The casts are ordinary ops, so
// kernels see one dtype and a gradient finds its way back to its source's.
#pragma once

#include "core/op.h"

namespace wb {

// The dtype that `op` computes in when its value operands promote to `common`.
DType working_dtype(const Op& op, DType common);

bool is_comparison(const Op& op);

bool needs_promotion(const Op& op, TensorSpan inputs);
Tensors promoted(const Op& op, TensorSpan inputs);

}  // namespace wb
