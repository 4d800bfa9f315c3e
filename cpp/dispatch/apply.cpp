#include "dispatch/apply.h"

#include "devices/asynchronous.h"
#include "devices/meter.h"
#include "dispatch/differentiator.h"
#include "dispatch/promotion.h"
#include "dispatch/replicas.h"
#include "dispatch/transfer.h"
#include "ops/ops.h"

namespace wb {
namespace {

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
  const Override outermost(composing, composing ? composing : &call.op);
  if (!context.top) return run_body(call);
  const Override inside(current_scope(), nested_scope(call.op.name));
  return context.staging ? context.staging->compose(call, run_body) : run_body(call);
}

Tensors run(const Call& call) {
  if (placement.device && must_run_apart(call, *placement.device)) [[unlikely]] {
    return run_apart(call, as_parallel(*placement.device));
  }
  if (call.op.compose) return only(compose(call));
  if (placement.device && !placement.device->supports(call)) [[unlikely]] {
    return fall_back(call, *placement.device);
  }
  return dispatch(call);
}

Tensors promote_and_run(const Op& op, TensorSpan inputs, AttrSpan attrs) {
  if (!needs_promotion(op, inputs)) [[likely]] {
    return run({op, inputs, attrs});
  }
  return run({op, promoted(op, inputs), attrs});
}

bool is_number(const Tensor& x) { return is_unplaced(x) && x.rank() == 0; }

// Arithmetic on numbers alone, such as an optimiser's rates, stays with the host and gives numbers.
bool works_on_numbers(const Op& op, TensorSpan inputs, AttrSpan attrs) {
  if (&op == &ops::full) return attrs[0].dims().empty();
  return !placement.device && !inputs.empty() && std::ranges::all_of(inputs, is_number);
}

// Chooses the device, and brings the inputs there. Whatever the op makes for itself follows.
Tensors place_and_run(const Op& op, TensorSpan inputs, AttrSpan attrs) {
  if (&op == &to_device_op && placement.device) {
    return only(transfer(inputs[0], *placement.device, Transfer::Reason::gradient));
  }
  const bool on_numbers = works_on_numbers(op, inputs, attrs);
  Device& device = on_numbers         ? cpu::host_device()
                   : placement.device ? *placement.device
                                      : place({op, inputs, attrs});
  const Override there(placement.device, &device);
  const Override queued(placement.asynchronous, placement.asynchronous && !on_numbers);
  Tensors brought;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& x = inputs[i];
    const bool is_repeat = i > 0 && x.id() == inputs[i - 1].id();  // As in `x * x`.
    brought.push_back(op.operand(i).read_by_host ? x
                      : is_repeat                ? Tensor(brought.back())
                                                 : bring(x, device));
  }
  Tensors outputs = promote_and_run(op, brought, attrs);
  if (on_numbers && outputs.size() == 1 && outputs[0].rank() == 0)
    outputs[0].payload().unplaced = true;
  return outputs;
}

bool runs_now_beside_its_target(const Call& call) {
  Device& device = call.inputs[0].device();
  const auto is_at_hand = [&](const Tensor& x) {
    return !x.payload().deferred && (&x.device() == &device || is_number(x));
  };
  const bool reuses_storage =
      device.kind != Device::Kind::custom && device.kind != Device::Kind::parallel;
  return reuses_storage && !placement.asynchronous &&
         std::ranges::all_of(call.inputs, is_at_hand) && device.supports(call);
}

// `call.inputs[0]` is a copy of the handle being updated, so two owners mean no other holder.
Tensor try_in_place(const Call& call) {
  const Tensor& target = call.inputs[0];
  const bool sole_holder = target.value().use_count() == 2 &&
                           target.value()->payload.use_count() == 1 && !target.payload().exposed;
  const auto is_symbol = [](const Tensor& x) { return x.payload().symbolic; };
  if (context.top || !sole_holder || Differentiator::any_elsewhere() ||
      std::ranges::any_of(call.inputs, is_symbol) || call.op.compose ||
      needs_promotion(call.op, call.inputs) ||
      (several_devices && !runs_now_beside_its_target(call)) || infer(call)[0] != target.type()) {
    return {};
  }
  const meter::Run run(target.device(), call);
  Tensor result = target.device().execute_in_place(call);
  if (result) run.done();
  return result;
}

Tensors submit(const Call& call) {
  return several_devices && placement.asynchronous ? enqueue(call) : execute(call);
}

// Kept apart, so that the usual path hands its results on without moving them.
[[gnu::cold]] Tensors submit_and_tell(const Call& call) {
  Tensors outputs = submit(call);
  Differentiator::tell_elsewhere(&call.op, call.inputs, outputs);
  return outputs;
}

}  // namespace

Tensors dispatch(const Call& call) {
  if (context.top) return context.notify([&](Handler& handler) { return handler.handle(call); });
  return Differentiator::any_elsewhere() ? submit_and_tell(call) : submit(call);
}

Tensors apply(const Op& op, TensorSpan inputs, AttrSpan attrs) {
  try {
    return blaming(op.name, [&] {
      return several_devices ? place_and_run(op, inputs, attrs)
                             : promote_and_run(op, inputs, attrs);
    });
  } catch (const std::exception& error) {
    if (context.top) context.tell(&Handler::on_failure, Call{op, inputs, attrs}, error.what());
    if (!composing) meter::publish_failure(op, place({op, inputs, attrs}), error);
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
  const Override there(placement.device, is_number(target) ? nullptr : &target.device());
  Tensors inputs = only(target);
  inputs.append(others.begin(), others.end());
  const Device& device = target.device();
  Tensor result = meter::as_op(op, device, [&] { return try_in_place({op, inputs, attrs}); });
  if (!result) {
    const Tensors outputs = wb::apply(op, inputs, attrs);
    result = meter::as_op(op, device, [&] { return conform(outputs[0], inputs[0].type()); });
  }
  target = std::move(result);
}

}  // namespace wb
