// Forward-mode derivatives, made from the reverse-mode rules and the structure of the Jacobian.
#pragma once

#include "core/op.h"

namespace wb {

// The tangents of a call's outputs, from those of its inputs. Null stands for zero in both.
Tensors push_forward(const Call& call, TensorSpan outputs, TensorSpan tangents);

}  // namespace wb
