// The path of an op: `apply` promotes, `dispatch` offers it to the handlers, `execute` runs it.
#pragma once

#include "core/op.h"
#include "devices/execute.h"
#include "devices/placement.h"
#include "dispatch/handler.h"

namespace wb {

// Hands a primitive with promoted inputs to the top handler, or to its device if there is none.
Tensors dispatch(const Call& call);

// Until the end of the block, this thread's ops run as if no `with` block were open.
class Unobserved {
  const Override<Handler*> hidden_{context.top, nullptr};
  const Override<Staging*> untraced_{context.staging, nullptr};
  const Override<std::shared_ptr<const Scope>> unscoped_{current_scope(), nullptr};
  const Override<Placement> anywhere_{placement, Placement()};
};

// Points `target` at op(target, others...), keeping its shape and dtype, and reusing its storage
// when nothing else holds it. On an error `target` is unchanged.
void update(Tensor& target, const Op& op, TensorSpan others, AttrSpan attrs = {});

// `value` as a replacement for one of type `type`: cast within its kind, and refused otherwise.
Tensor conform(const Tensor& value, const TensorType& type);

}  // namespace wb
