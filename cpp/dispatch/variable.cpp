#include "dispatch/variable.h"

#include "dispatch/apply.h"
#include "dispatch/handler.h"
#include "ops/ops.h"

namespace wb {

Tensor Variable::read() const {
  if (!context.top) return value_;
  return context.notify([&](Handler& handler) { return handler.read(*this); });
}

void Variable::assign(const Tensor& value) {
  const TensorType type = value_.type();
  value_ = blaming("assign", [&] { return snapshot(conform(value, type)); });
}

void Variable::update(const Op& op, TensorSpan others, AttrSpan attrs) {
  if (!context.top) return wb::update(value_, op, others, attrs);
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
