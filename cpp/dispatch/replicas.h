// Into and out of a parallel device. `pack` and `unpack` are ops, each the other's transpose, so
// whatever is written with them has derivatives of every order.
#pragma once

#include "devices/parallel_device.h"
#include "dispatch/transfer.h"

namespace wb {

// A part that is not on its component is copied there, for this reason.
Tensor pack(ParallelDevice& device, TensorSpan parts, Transfer::Reason reason);
Tensors unpack(const Tensor& x);

Tensor sum_of_components(const Tensor& x, Device& destination);

// `value` in every element of a value that has the type of `x`, which may be ragged.
Tensor filled_like(const Tensor& x, double value);

// Rules and composed ops read sizes, which a ragged value lacks. So an op on one is applied to each
// component in turn, where the handlers can see it. The same goes for an op that the device cannot
// run whole.
bool must_run_apart(const Call& call, const Device& device);
Tensors run_apart(const Call& call, ParallelDevice& device);

}  // namespace wb
