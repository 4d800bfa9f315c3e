#include "dispatch/variable.h"

#include "devices/pending.h"
#include "dispatch/apply.h"
#include "dispatch/handler.h"
#include "dispatch/replicas.h"
#include "dispatch/transfer.h"
#include "ops/ops.h"

namespace wb {

Tensor Variable::read() const {
  if (!context.top) return value_;
  return context.notify([&](Handler& handler) { return handler.read(*this); });
}

void Variable::assign(const Tensor& value) {
  const TensorType type = value_.type();
  Device& device = value_.device();
  const Override there(placement.device, &device);
  const Tensor given = blaming("assign", [&] { return conform(bring(value, device), type); });
  if (context.staging) return context.staging->assign(*this, given);
  if (given.payload().symbolic) return assign(ready(given));
  value_ = is_unplaced(given) && !is_number_ ? settle(snapshot(given)) : snapshot(given);
  if (is_number_) keep_as_number();
}

void Variable::move_to(Device& device) {
  context.refuse_in_trace("a Variable cannot be moved");
  const bool leaves_replicas = is_packed(value_) && &value_.device() != &device;
  const Tensor kept = leaves_replicas ? unpack(value_)[0] : value_;
  value_ = snapshot(transfer(kept, device, Transfer::Reason::requested));
}

void Variable::update(const Op& op, TensorSpan others, AttrSpan attrs) {
  if (!context.top && !is_number_) return wb::update(value_, op, others, attrs);
  Tensor value = read();
  wb::update(value, op, others, attrs);
  assign(value);
}

const Op& read_op() {
  static const Op& op = *new Op{
      .name = "read",
      .home = Home::internal,
      .doc = "The value that a variable holds now.",
      .formula = "variable",
      .operands = {{"variable"}},
      .derivative = ops::linear(ops::pass_through),
  };
  return op;
}

}  // namespace wb
