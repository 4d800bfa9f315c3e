#include "dispatch/apply.h"

#include "devices/placement.h"
#include "dispatch/handler.h"
#include "dispatch/promotion.h"
#include "ops/ops.h"

namespace wb {
namespace {

Types infer(const Call& call) {
  Types types = call.op.infer(call);
  for (const TensorType& type : types) check_limits(type.shape);
  return types;
}

// As in a kernel, the parts of a floating-point op on 16-bit floats work in float32.
Tensor run_body(const Call& call) {
  const Op& op = call.op;
  if (op.domain.cast != Domain::Cast::to_float || !is_half(call.inputs[0].dtype())) {
    return op.compose(call);
  }
  Tensors wide;
  for (const Tensor& x : call.inputs) {
    wide.push_back(is_half(x.dtype()) ? ops::astype(x, DType::float32) : x);
  }
  return ops::astype(op.compose({op, wide, call.attrs}), call.inputs[0].dtype());
}

// Handlers see the primitives of a composed op, under a scope that bears its name.
Tensor compose(const Call& call) {
  if (!context.top) return run_body(call);
  const Override inside(current_scope(), nested_scope(call.op.name));
  return run_body(call);
}

Tensors run(const Call& call) { return call.op.compose ? only(compose(call)) : dispatch(call); }

// `call.inputs[0]` is a copy of the handle being updated, so two owners mean no other holder.
Tensor try_in_place(const Call& call) {
  const Tensor& target = call.inputs[0];
  const bool sole_holder = target.value().use_count() == 2 &&
                           target.value()->payload.use_count() == 1 && !target.payload().exposed;
  if (context.top || !sole_holder || call.op.compose || needs_promotion(call.op, call.inputs) ||
      infer(call)[0] != target.type()) {
    return {};
  }
  return target.device().execute_in_place(call);
}

}  // namespace

Tensors execute(const Call& call) {
  if (call.op.kernel) [[unlikely]] {
    return call.op.kernel(call, infer(call));
  }
  return place(call).execute(call, infer(call));
}

Tensor snapshot(const Tensor& x) {
  return x.payload().exposed ? execute({ops::copy, {&x, 1}, {}})[0] : x.alias();
}

Tensors dispatch(const Call& call) {
  if (!context.top) return execute(call);
  return context.notify([&](Handler& handler) { return handler.handle(call); });
}

Tensors apply(const Op& op, TensorSpan inputs, AttrSpan attrs) {
  try {
    return blaming(op.name, [&] {
      if (!needs_promotion(op, inputs)) [[likely]] {
        return run({op, inputs, attrs});
      }
      return run({op, promoted(op, inputs), attrs});
    });
  } catch (const std::exception& error) {
    if (context.top) context.tell(&Handler::hear_failure, Call{op, inputs, attrs}, error.what());
    throw;
  }
}

Tensor conform(const Tensor& value, const TensorType& type) {
  if (value.shape() != type.shape) {
    fail(ErrorKind::value, "a value of shape ", value.shape(), " cannot replace one of shape ",
         type.shape);
  }
  if (kind_of(value.dtype()) > kind_of(type.dtype)) {
    fail(ErrorKind::type, "a ", value.dtype(), " value cannot replace one of dtype ", type.dtype);
  }
  return value.dtype() == type.dtype ? value : ops::astype(value, type.dtype);
}

void update(Tensor& target, const Op& op, TensorSpan others, AttrSpan attrs) {
  Tensors inputs = only(target);
  inputs.append(others.begin(), others.end());
  target = blaming(op.name, [&] {
    if (Tensor result = try_in_place({op, inputs, attrs})) return result;
    return conform(wb::apply(op, inputs, attrs)[0], inputs[0].type());
  });
}

}  // namespace wb
