// The bottom of an op's path, beneath every handler.
#pragma once

#include "devices/device.h"

namespace wb {

// The types of a primitive's results.
Types infer(const Call& call);

// The one place where kernels run, on any thread. No input may be deferred.
Tensors run_kernel(Device& device, const Call& call, Types&& types);

// Runs a primitive now, where its inputs are, first waiting for any that are pending.
Tensors execute(const Call& call);

// The elements of `x` under a new id, safe from other libraries' writes.
Tensor snapshot(const Tensor& x);

}  // namespace wb
