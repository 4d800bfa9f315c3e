// Activations and losses. The scalar formulas of the elementwise ones are in formulas.inc.
#include <numbers>

#include "ops/ops.h"

namespace wb::ops {
namespace {

const Attribute kAxis{"axis", Attribute::Kind::integer, -1};

Tensor sum_along(const Tensor& x, const Site& site) {
  return sum(x, Dims{site.attrs[0].integer()}, true);
}

const Op& activation(const char* name, Home home, const char* formula, const char* doc, Rule rule) {
  return function(name, formula, doc, rule, Domain::real_floating, home);
}

// A function of its own, since y · (1 - y) rounds to zero long before the slope is that small.
const Op& sigmoid_slope =
    activation("sigmoid_slope", Home::internal, "σ(x) · σ(-x)", "The derivative of `sigmoid`.",
               [](Seed g, X x, Output y) { return g * y * tanh(x * -0.5); });

const Op& gelu_slope = activation(
    "gelu_slope", Home::internal, "Φ(x) + x · φ(x)", "The derivative of `gelu`.", [](Seed g, X x) {
      constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
      // Where the bell has reached 0, a square that overflowed would make 0 · inf.
      const Tensor bell = exp(square(x) * -0.5);
      return g * (bell * kPeak * (2 - square(zero_where(bell == 0, x))));
    });

const Op& silu_slope =
    activation("silu_slope", Home::internal, "σ(x) + x · σ(x) · σ(-x)", "The derivative of `silu`.",
               [](Seed g, X x) {
                 // Where the bell has reached 0, an infinite x would make 0 · inf.
                 const Tensor bell = sigmoid_slope(x);
                 return g * (bell * (2 - zero_where(bell == 0, x) * tanh(x * 0.5)));
               });

Types standardize_rule(const Call& call) {
  TensorType scale = call.inputs[0].type();
  if (scale.shape.ranked()) scale.shape[normalize_axis(-1, scale.shape.rank())] = 1;
  return {call.inputs[0].type(), scale};
}

// From the gradients of its two results, of which the second may be absent.
Tensor standardize_gradient(TensorSpan results, const Tensor& g, const Tensor& of_scale = {}) {
  const Tensor &y = results[0], &scale = results[1];
  const auto total = [](const Tensor& x) { return sum(x, Dims{-1}, true); };
  Tensor along_y = total(g * y);
  if (of_scale) along_y = along_y + of_scale * scale;
  const double length = y.shape().back();
  return (g - total(g) / length - y * (along_y / length)) * scale;
}

Types rescaled_rule(const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  const Shape row{shape.ranked() ? shape[normalize_axis(-1, shape.rank())] : kUnknown};
  for (const Tensor& factor : call.inputs.subspan(1)) {
    const Shape& given = factor.shape();
    if (given.ranked() && (given.rank() != 1 || !compatible(given[0], row[0]))) {
      fail(ErrorKind::value, "rows of ", shape, " cannot take a weight or a bias of shape ", given);
    }
  }
  return only(call.inputs[0].type());
}

}  // namespace

const Op& relu = function(
    "relu", "max(x, 0)", "Negative elements replaced by zero. The slope at 0 is 0.",
    [](Seed g, Output y) { return zero_where(y <= 0, g); }, Domain::real, Home::nn);

const Op& sigmoid =
    activation("sigmoid", Home::nn, "1 / (1 + e⁻ˣ)", "Each element squashed into (0, 1).",
               [](Seed g, X x) { return g * sigmoid_slope(x); });

const Op& log_sigmoid =
    activation("log_sigmoid", Home::nn, "-ln(1 + e⁻ˣ)",
               "The logarithm of `sigmoid`, finite even where that rounds to 0.",
               [](Seed g, X x) { return g * sigmoid(-x); });

const Op& softplus =
    activation("softplus", Home::nn, "ln(1 + eˣ)", "A smooth `relu`, without overflow.",
               [](Seed g, X x) { return g * sigmoid(x); });

const Op& silu =
    activation("silu", Home::nn, "x · σ(x)", "Each element times its sigmoid; also called swish.",
               [](Seed g, X x) { return g * silu_slope(x); });

const Op& gelu = activation("gelu", Home::internal, "x · Φ(x)",
                            "Each element times the chance that a standard normal is below it.",
                            [](Seed g, X x) { return g * gelu_slope(x); });

const Op& standardize = define({
    .name = "standardize",
    .home = Home::internal,
    .doc = "Each row along the last axis with a mean of 0 and a variance of 1, and the factor that "
           "it was scaled by.",
    .formula = "(x - mean x) · s, s = 1 / √(var x + eps)",
    .operands = {{"x"}},
    .attributes = {{"eps", Attribute::Kind::number}},
    .domain = Domain::real_floating,
    .returns_tuple = true,
    .infer = standardize_rule,
    .derivative = general([](Outputs results, const Site& site) {
      const Tensor g = site.seeds[0] ? site.seeds[0] : zeros(results[0].type());
      return standardize_gradient(results, g, site.seeds[1]);
    }),
});

// One pass over memory in place of three, and one result to keep.
const Op& standardize_rescaled = define({
    .name = "standardize_rescaled",
    .home = Home::internal,
    .doc = "Each row along the last axis standardized, then scaled and shifted.",
    .formula = "(x - mean x) / √(var x + eps) · weight + bias",
    .operands = {{"x"}, {"weight"}, {"bias"}},
    .attributes = {{"eps", Attribute::Kind::number}},
    .domain = Domain::real_floating,
    .infer = rescaled_rule,
    .derivative = general([](Seed g, X x, Input<1> weight, const Site& site) {
      const Tensors plain = wb::apply(standardize, Tensors{x}, site.attrs);
      return Tensors{standardize_gradient(plain, g * weight), sum_to(g * plain[0], weight.shape()),
                     sum_to(g, weight.shape())};
    }),
});

const Op& softmax = define({
    .name = "softmax",
    .home = Home::nn,
    .doc = "Scores turned into probabilities along an axis, without overflow.",
    .formula = "eˣ / Σ eˣ",
    .operands = {{"x"}},
    .attributes = {kAxis},
    .domain = Domain::real_floating,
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
    .domain = Domain::real_floating,
    .infer = along_axis_rule,
    .derivative =
        general([](Seed g, Output y, const Site& site) { return g - exp(y) * sum_along(g, site); }),
});

const Op& cross_entropy = define({
    .name = "cross_entropy",
    .home = Home::internal,
    .doc = "The mean classification loss of logits of shape (batch, classes) against integer "
           "labels of shape (batch,), or of one row of logits against one label.",
    .formula = "-mean log_softmax(logits)[i, labels[i]]",
    .operands = {{"logits"}, {"labels", Operand::Role::index}},
    .domain = Domain::real_floating,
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
          return 0 - mean(chosen, None(), false);
        },
});

}  // namespace wb::ops
