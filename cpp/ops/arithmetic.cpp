// Arithmetic, rounding and casts. Their scalar formulas are in formulas.inc.
#include "ops/ops.h"

namespace wb::ops {
namespace {

// A step function stays on the gradient's path, with a slope of zero.
constexpr auto zero_slope = [](Seed g) { return zeros(g.type()); };

// The share of a maximum's gradient that goes to `mine`. Ties split evenly.
Tensor share_of_larger(const Tensor& g, const Tensor& mine, const Tensor& other) {
  return where(mine == other, g * 0.5, zero_where(mine < other, g));
}

// A complex sign only turns: it keeps the part of a change that is across its own direction.
constexpr auto sign_gradient = [](Seed g, X x, Output unit) {
  if (!is_complex(g.dtype())) return zeros(g.type());
  return zero_where(x == 0, g - unit * real(conj(unit) * g)) / or_one(abs(x));
};

}  // namespace

Types same_type_rule(const Call& call) { return only(call.inputs[0].type()); }

Types along_axis_rule(const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  if (shape.ranked()) normalize_axis(call.attrs[0].integer(), shape.rank());
  return same_type_rule(call);
}

Types real_type_rule(const Call& call) {
  return only({real_dtype(call.inputs[0].dtype()), call.inputs[0].shape()});
}

Types broadcast_rule(const Call& call) {
  Types types = only(call.inputs[0].type());
  TensorType& type = types[0];
  for (const Tensor& input : call.inputs.subspan(1)) {
    if (input.shape() != type.shape) type.shape = broadcast(type.shape, input.shape());
  }
  type.dtype = call.inputs.back().dtype();
  return types;
}

const Op& add = function_of_two("add", "x1 + x2", "The sum of each pair of elements.", pass_through,
                                pass_through, Domain::any);

const Op& subtract = function_of_two(
    "subtract", "x1 - x2", "The difference of each pair of elements.", pass_through,
    [](Seed g) { return -g; }, Domain::numeric);

const Op& multiply = function_of_two(
    "multiply", "x1 · x2", "The product of each pair of elements.",
    [](Seed g, Y y) { return g * y; }, [](Seed g, X x) { return g * x; }, Domain::any);

const Op& multiply_no_nan = function_of_two(
    "multiply_no_nan", "x1 · x2",
    "The product, which is 0 where `x2` is, even if `x1` is infinite or NaN.",
    [](Seed g, Y y) { return g * y; }, [](Seed g, X x) { return g * x; }, Domain::real_floating,
    Home::internal);

// The sign goes to the divisor, which is often broadcast and so has the fewest elements.
const Op& divide = function_of_two(
    "divide", "x1 / x2", "The quotient of each pair of elements. Integers give float32.",
    [](Seed g, Y y) { return g / y; }, [](Seed g, Y y, Output q) { return g * (q / -y); },
    Domain::floating);

const Op& floor_divide = function_of_two(
    "floor_divide", "⌊x1 / x2⌋", "The quotient rounded down. An integer divided by zero gives 0.",
    zero_slope, zero_slope, Domain::real);

const Op& remainder = function_of_two(
    "remainder", "x1 - ⌊x1 / x2⌋ · x2",
    "What `floor_divide` leaves, with the sign of `x2`. An integer modulo zero gives 0.",
    pass_through, [](Seed g, X x, Y y) { return -(g * floor_divide(x, y)); }, Domain::real);

const Op& pow = function_of_two(
    "pow", "x1 ^ x2",
    "Each element raised to a power. A negative power of an integer rounds toward zero.",
    // x⁰ is constant, so its slope at 0 must not become 0 · 0⁻¹, at any order.
    [](Seed g, X x, Y y) {
      return g * (y * pow(x, zero_where(logical_and(x == 0, y == 0), y - 1)));
    },
    // 0ʸ is constant in y, so its slope must not become 0 · log 0.
    [](Seed g, X x, Output p) { return g * (p * log(or_one(x))); }, Domain::numeric);

const Op& maximum = function_of_two(
    "maximum", "max(x1, x2)",
    "The larger of each pair, or NaN if either is. Ties share the gradient evenly.",
    [](Seed g, X x, Y y) { return share_of_larger(g, x, y); },
    [](Seed g, X x, Y y) { return share_of_larger(g, y, x); }, Domain::ordered);

const Op& minimum = function_of_two(
    "minimum", "min(x1, x2)",
    "The smaller of each pair, or NaN if either is. Ties share the gradient evenly.",
    [](Seed g, X x, Y y) { return share_of_larger(g, y, x); },
    [](Seed g, X x, Y y) { return share_of_larger(g, x, y); }, Domain::ordered);

const Op& negative = function(
    "negative", "-x", "Each element with its sign flipped.", [](Seed g) { return -g; },
    Domain::numeric);

const Op& positive =
    function("positive", "+x", "Each element unchanged.", pass_through, Domain::numeric);

const Op& abs = define({
    .name = "abs",
    .doc = "The magnitude of each element. The slope at 0 is 0.",
    .formula = "|x|",
    .operands = {{"x"}},
    .domain = Domain::numeric,
    .infer = real_type_rule,
    .derivative = elementwise([](Seed g, X x) { return g * conjugated(sign(x)); }),
});

const Op& sign = define({
    .name = "sign",
    .doc = "-1, 0 or 1 by the sign of each element, or a complex one over its magnitude.",
    .formula = "sgn(x)",
    .operands = {{"x"}},
    .domain = Domain::numeric,
    .infer = same_type_rule,
    .derivative = general(sign_gradient),
});

const Op& square = function(
    "square", "x²", "Each element times itself.", [](Seed g, X x) { return g * (x + x); },
    Domain::numeric);

const Op& reciprocal = function("reciprocal", "1 / x", "One over each element.",
                                [](Seed g, Output y) { return -(g * y * y); });

const Op& floor =
    function("floor", "⌊x⌋", "Each element rounded down.", zero_slope, Domain::ordered);
const Op& ceil = function("ceil", "⌈x⌉", "Each element rounded up.", zero_slope, Domain::ordered);
const Op& trunc =
    function("trunc", "[x]", "Each element rounded toward zero.", zero_slope, Domain::ordered);
const Op& round = function("round", "⌊x⌉", "The nearest integer, and of two the even one.",
                           zero_slope, Domain::any, Home::internal);

const Op& copysign = function_of_two(
    "copysign", "|x1| · sgn(x2)", "The magnitude of `x1` with the sign of `x2`.",
    [](Seed g, X x, Output y) { return g * (sign(x) * sign(y)); }, zero_slope);

const Op& nextafter =
    function_of_two("nextafter", "x1 ± ulp", "The float next to `x1` on the side of `x2`.",
                    pass_through, zero_slope);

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
    .home = Home::internal,
    .doc = "The elements in another dtype. Floats become integers by dropping the fraction; past "
           "the integer's range they stop at its limit, and NaN becomes 0.",
    .formula = "dtype(x)",
    .operands = {{"x"}},
    .attributes = {{"dtype", Attribute::Kind::dtype}},
    .infer =
        [](const Call& call) {
          const DType from = call.inputs[0].dtype(), to = call.attrs[0].dtype();
          if (is_complex(from) && !is_complex(to) && to != DType::boolean) {
            fail(ErrorKind::type, "a cast from ", from, " to ", to,
                 " would drop the imaginary part; take real() or abs() first");
          }
          return only({to, call.inputs[0].shape()});
        },
    .derivative = linear(pass_through),
});

const Op& clip = define({
    .name = "clip",
    .home = Home::internal,
    .doc = "Each element held between two bounds. The slope at a bound is 1.",
    .formula = "min(max(x, low), high)",
    .operands = {{"x"}, {"low"}, {"high"}},
    .domain = Domain::ordered,
    .compose =
        [](const Call& call) {
          const Tensor &x = call.inputs[0], &low = call.inputs[1], &high = call.inputs[2];
          const Tensor raised = where(logical_or(x < low, isnan(low)), low, x);
          return where(logical_or(high < raised, isnan(high)), high, raised);
        },
});

}  // namespace wb::ops
