// Arithmetic and the elementary functions. Their scalar formulas are in formulas.inc.
#include "ops/ops.h"

namespace wb::ops {
namespace {

using X = Input<0>;
using Y = Input<1>;

// A step function stays on the gradient's path, with a slope of zero.
constexpr auto flat = [](Seed g) { return zeros(g.type()); };

// The share of a maximum's gradient that goes to `mine`. Ties split evenly.
Tensor share_of_larger(const Tensor& g, const Tensor& mine, const Tensor& other) {
  return where(mine == other, g * 0.5, zero_where(mine < other, g));
}

// A function of its own, since 1 - tanh(x)² rounds to zero long before the slope is that small.
const Op& tanh_slope = define({
    .name = "tanh_slope",
    .home = Home::internal,
    .doc = "The derivative of `tanh`.",
    .formula = "1 / cosh(x)²",
    .operands = {{"x"}},
    .domain = Domain::floating,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, X x, Output y) { return g * y * tanh(x) * -2; }),
});

}  // namespace

Types same_type_rule(const Call& call) { return only(call.inputs[0].type()); }

Types broadcast_rule(const Call& call) {
  Types types = only(call.inputs[0].type());
  TensorType& type = types[0];
  for (const Tensor& input : call.inputs.subspan(1)) {
    if (input.shape() != type.shape) type.shape = broadcast(type.shape, input.shape());
  }
  type.dtype = call.inputs.back().dtype();
  return types;
}

const Op& add = define({
    .name = "add",
    .doc = "The sum of each pair of elements.",
    .formula = "x1 + x2",
    .operands = {{"x1"}, {"x2"}},
    .infer = broadcast_rule,
    .derivative = elementwise(pass_through, pass_through),
});

const Op& subtract = define({
    .name = "subtract",
    .doc = "The difference of each pair of elements.",
    .formula = "x1 - x2",
    .operands = {{"x1"}, {"x2"}},
    .domain = Domain::numeric,
    .infer = broadcast_rule,
    .derivative = elementwise(pass_through, [](Seed g) { return -g; }),
});

const Op& multiply = define({
    .name = "multiply",
    .doc = "The product of each pair of elements.",
    .formula = "x1 · x2",
    .operands = {{"x1"}, {"x2"}},
    .infer = broadcast_rule,
    .derivative = elementwise([](Seed g, Y y) { return g * y; }, [](Seed g, X x) { return g * x; }),
});

const Op& divide = define({
    .name = "divide",
    .doc = "The quotient of each pair of elements. Integers give float32.",
    .formula = "x1 / x2",
    .operands = {{"x1"}, {"x2"}},
    .domain = Domain::floating,
    .infer = broadcast_rule,
    .derivative = elementwise([](Seed g, Y y) { return g / y; },
                              [](Seed g, Y y, Output q) { return -(g * (q / y)); }),
});

const Op& floor_divide = define({
    .name = "floor_divide",
    .doc = "The quotient rounded down. An integer divided by zero gives 0.",
    .formula = "⌊x1 / x2⌋",
    .operands = {{"x1"}, {"x2"}},
    .domain = Domain::numeric,
    .infer = broadcast_rule,
    .derivative = elementwise(flat, flat),
});

const Op& remainder = define({
    .name = "remainder",
    .doc = "What `floor_divide` leaves, with the sign of `x2`. An integer modulo zero gives 0.",
    .formula = "x1 - ⌊x1 / x2⌋ · x2",
    .operands = {{"x1"}, {"x2"}},
    .domain = Domain::numeric,
    .infer = broadcast_rule,
    .derivative =
        elementwise(pass_through, [](Seed g, X x, Y y) { return -(g * floor_divide(x, y)); }),
});

const Op& pow = define({
    .name = "pow",
    .doc = "Each element raised to a power. A negative power of an integer rounds toward zero.",
    .formula = "x1 ^ x2",
    .operands = {{"x1"}, {"x2"}},
    .domain = Domain::numeric,
    .infer = broadcast_rule,
    .derivative = elementwise(
        // x⁰ is constant, so its slope at 0 must not become 0 · 0⁻¹, at any order.
        [](Seed g, X x, Y y) {
          return g * (y * pow(x, zero_where(logical_and(x == 0, y == 0), y - 1)));
        },
        // 0ʸ is constant in y, so its slope must not become 0 · log 0.
        [](Seed g, X x, Output p) {
          return g * (p * log(where(x == 0, constant(1, x.dtype()), x)));
        }),
});

const Op& maximum = define({
    .name = "maximum",
    .doc = "The larger of each pair, or NaN if either is. Ties share the gradient evenly.",
    .formula = "max(x1, x2)",
    .operands = {{"x1"}, {"x2"}},
    .infer = broadcast_rule,
    .derivative = elementwise([](Seed g, X x, Y y) { return share_of_larger(g, x, y); },
                              [](Seed g, X x, Y y) { return share_of_larger(g, y, x); }),
});

const Op& minimum = define({
    .name = "minimum",
    .doc = "The smaller of each pair, or NaN if either is. Ties share the gradient evenly.",
    .formula = "min(x1, x2)",
    .operands = {{"x1"}, {"x2"}},
    .infer = broadcast_rule,
    .derivative = elementwise([](Seed g, X x, Y y) { return share_of_larger(g, y, x); },
                              [](Seed g, X x, Y y) { return share_of_larger(g, x, y); }),
});

const Op& negative = define({
    .name = "negative",
    .doc = "Each element with its sign flipped.",
    .formula = "-x",
    .operands = {{"x"}},
    .domain = Domain::numeric,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g) { return -g; }),
});

const Op& positive = define({
    .name = "positive",
    .doc = "Each element unchanged.",
    .formula = "+x",
    .operands = {{"x"}},
    .domain = Domain::numeric,
    .infer = same_type_rule,
    .derivative = elementwise(pass_through),
});

const Op& abs = define({
    .name = "abs",
    .doc = "The magnitude of each element. The slope at 0 is 0.",
    .formula = "|x|",
    .operands = {{"x"}},
    .domain = Domain::numeric,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, X x) { return g * sign(x); }),
});

const Op& sign = define({
    .name = "sign",
    .doc = "-1, 0 or 1 by the sign of each element. NaN stays NaN.",
    .formula = "sgn(x)",
    .operands = {{"x"}},
    .domain = Domain::numeric,
    .infer = same_type_rule,
    .derivative = elementwise(flat),
});

const Op& square = define({
    .name = "square",
    .doc = "Each element times itself.",
    .formula = "x²",
    .operands = {{"x"}},
    .domain = Domain::numeric,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, X x) { return g * (x + x); }),
});

const Op& sqrt = define({
    .name = "sqrt",
    .doc = "The square root of each element. The slope at 0 is infinite.",
    .formula = "√x",
    .operands = {{"x"}},
    .domain = Domain::floating,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, Output y) { return g / (y + y); }),
});

const Op& exp = define({
    .name = "exp",
    .doc = "e raised to each element.",
    .formula = "eˣ",
    .operands = {{"x"}},
    .domain = Domain::floating,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, Output y) { return g * y; }),
});

const Op& log = define({
    .name = "log",
    .doc = "The natural logarithm of each element.",
    .formula = "ln x",
    .operands = {{"x"}},
    .domain = Domain::floating,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, X x) { return g / x; }),
});

const Op& tanh = define({
    .name = "tanh",
    .doc = "The hyperbolic tangent of each element.",
    .formula = "(eˣ - e⁻ˣ) / (eˣ + e⁻ˣ)",
    .operands = {{"x"}},
    .domain = Domain::floating,
    .infer = same_type_rule,
    .derivative = elementwise([](Seed g, X x) { return g * tanh_slope(x); }),
});

const Op& where = define({
    .name = "where",
    .doc = "Elements of `x1` where the condition holds, and of `x2` elsewhere.",
    .formula = "x1 if condition else x2",
    .operands = {{"condition", Operand::Role::condition}, {"x1"}, {"x2"}},
    .infer = broadcast_rule,
    .derivative = elementwise(
        nullptr, [](Seed g, Input<0> condition) { return keep_where(condition, g); },
        [](Seed g, Input<0> condition) { return zero_where(condition, g); }),
});

const Op& astype = define({
    .name = "astype",
    .doc = "The elements in another dtype. Floats become integers by dropping the fraction; past "
           "the integer's range they stop at its limit, and NaN becomes 0.",
    .formula = "dtype(x)",
    .operands = {{"x"}},
    .attributes = {{"dtype", Attribute::Kind::dtype}},
    .infer = [](const Call& call) { return only({call.attrs[0].dtype(), call.inputs[0].shape()}); },
    .derivative =
        linear([](Seed g, const Site& site) { return astype(g, site.input_types[0].dtype); }),
});

const Op& clip = define({
    .name = "clip",
    .home = Home::internal,
    .doc = "Each element held between two bounds. The slope at a bound is 1.",
    .formula = "min(max(x, low), high)",
    .operands = {{"x"}, {"low"}, {"high"}},
    .compose =
        [](const Call& call) {
          const Tensor &x = call.inputs[0], &low = call.inputs[1], &high = call.inputs[2];
          const Tensor raised = where(logical_or(x < low, isnan(low)), low, x);
          return where(logical_or(high < raised, isnan(high)), high, raised);
        },
});

}  // namespace wb::ops
