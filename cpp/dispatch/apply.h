// The path of an op: `apply` promotes, `dispatch` offers it to the handlers, `execute` runs it.
#pragma once

#include "core/op.h"

namespace wb {

// Hands a primitive with promoted inputs to the top handler, or to `execute` if there is none.
Tensors dispatch(const Call& call);

// Infers the result's types and runs the device's kernel. No handler sees it.
Tensors execute(const Call& call);

// The elements of `x` under a new id, safe from other libraries' writes. No handler sees it.
Tensor snapshot(const Tensor& x);

// Points `target` at op(target, others...), keeping its shape and dtype, and reusing its storage
// when nothing else holds it. On an error `target` is unchanged.
void update(Tensor& target, const Op& op, TensorSpan others, AttrSpan attrs = {});

// `value` as a replacement for one of type `type`: cast within its kind, and refused otherwise.
Tensor conform(const Tensor& value, const TensorType& type);

}  // namespace wb
