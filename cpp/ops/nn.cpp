// Activations and losses. The scalar formulas of the elementwise ones are in formulas.inc.
#include "ops/ops.h"

namespace wb::ops {
namespace {

const Attribute kAxis{"axis", Attribute::Kind::integer, -1};

Types along_axis_rule(const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  if (shape.ranked()) normalize_axis(call.attrs[0].integer(), shape.rank());
  return same_type_rule(call);
}

Tensor sum_along(const Tensor& x, const Site& site) {
  return sum(x, Dims{site.attrs[0].integer()}, true);
}

// A function of its own, since y · (1 - y) rounds to zero long before the slope is that small.
const Op& sigmoid_slope = define({
    .name = "sigmoid_slope",
    .home = Home::internal,
    .doc = "The derivative of `sigmoid`.",
    .formula = "σ(x) · σ(-x)",
    .operands = {{"x"}},
    .domain = Domain::floating,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, Input<0> x, Output y) { return g * y * tanh(x * -0.5); }),
});

}  // namespace

const Op& relu = define({
    .name = "relu",
    .home = Home::nn,
    .doc = "Negative elements replaced by zero. The slope at 0 is 0.",
    .formula = "max(x, 0)",
    .operands = {{"x"}},
    .domain = Domain::numeric,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, Output y) { return zero_where(y <= 0, g); }),
});

const Op& sigmoid = define({
    .name = "sigmoid",
    .home = Home::nn,
    .doc = "Each element squashed into (0, 1).",
    .formula = "1 / (1 + e⁻ˣ)",
    .operands = {{"x"}},
    .domain = Domain::floating,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, Input<0> x) { return g * sigmoid_slope(x); }),
});

const Op& softmax = define({
    .name = "softmax",
    .home = Home::nn,
    .doc = "Scores turned into probabilities along an axis, without overflow.",
    .formula = "eˣ / Σ eˣ",
    .operands = {{"x"}},
    .attributes = {kAxis},
    .domain = Domain::floating,
    .infer = along_axis_rule,
    .derivative = general(
        [](Seed g, Output y, const Site& site) { return y * (g - sum_along(g * y, site)); }),
});

const Op& log_softmax = define({
    .name = "log_softmax",
    .home = Home::nn,
    .doc = "The logarithm of `softmax`, finite even where that rounds to zero.",
    .formula = "x - ln Σ eˣ",
    .operands = {{"x"}},
    .attributes = {kAxis},
    .domain = Domain::floating,
    .infer = along_axis_rule,
    .derivative =
        general([](Seed g, Output y, const Site& site) { return g - exp(y) * sum_along(g, site); }),
});

const Op& cross_entropy = define({
    .name = "cross_entropy",
    .home = Home::nn,
    .doc = "The mean classification loss of logits of shape (batch, classes) against integer "
           "labels of shape (batch,), or of one row of logits against one label.",
    .formula = "-mean log_softmax(logits)[i, labels[i]]",
    .operands = {{"logits"}, {"labels", Operand::Role::index}},
    .domain = Domain::floating,
    .compose =
        [](const Call& call) {
          const Tensor &logits = call.inputs[0], &labels = call.inputs[1];
          if (labels.rank() > 1 || logits.rank() != labels.rank() + 1 ||
              (labels.rank() == 1 && labels.shape()[0] != logits.shape()[0])) {
            fail(ErrorKind::value, "needs logits of shape (batch, classes) and labels of shape ",
                 "(batch,), not ", logits.shape(), " and ", labels.shape());
          }
          Tensors picks;
          if (labels.rank() == 1) picks.push_back(arange(labels.shape(), 0, 1, DType::int64));
          picks.push_back(labels);
          const Tensor chosen = gather(log_softmax(logits, -1), picks, false);
          return sum(chosen, None(), false) / -static_cast<double>(labels.count());
        },
});

}  // namespace wb::ops
