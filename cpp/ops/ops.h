// The vocabulary that derivative rules and composed ops are written in. An op is listed here only
// if other C++ calls it; Python finds all of them through the table.
#pragma once

#include "core/error.h"
#include "core/op.h"

namespace wb::ops {

// arithmetic.cpp
extern const Op &add, &subtract, &multiply, &divide, &negative, &pow, &square, &abs, &sign;
extern const Op &positive, &floor_divide, &astype, &where;
// elementary.cpp
extern const Op &sqrt, &exp, &log, &sin, &cos, &sinh, &cosh, &tanh, &hypot;
// complex.cpp
extern const Op &real, &imag, &conj, &complex;
// comparison.cpp
extern const Op &equal, &less, &less_equal, &isnan, &isfinite;
extern const Op &logical_and, &logical_or, &logical_not;
// reduction.cpp
extern const Op &sum, &mean, &summary;
// creation.cpp
extern const Op &full, &arange;
// manipulation.cpp
extern const Op &identity, &copy, &stop_gradient, &reshape, &permute_dims, &matrix_transpose,
    &broadcast_to;
extern const Op &expand_dims, &concat, &stack;
// slicing.cpp
extern const Op &slice, &slice_update, &gather, &scatter, &index_add, &nonzero;
// indexing.cpp
extern const Op &getitem, &setitem;
// matmul.cpp
extern const Op& matmul;
// nn.cpp
extern const Op& sigmoid;

inline Tensor constant(double value, DType dtype) { return full(Shape(), value, dtype); }

// Costs one element however large the shape is.
inline Tensor zeros(const TensorType& type) {
  return broadcast_to(constant(0, type.dtype), type.shape);
}

// Zero wherever `condition` holds, even where `x` is infinite or NaN.
inline Tensor zero_where(const Tensor& condition, const Tensor& x) {
  return where(condition, constant(0, x.dtype()), x);
}
inline Tensor keep_where(const Tensor& condition, const Tensor& x) {
  return where(condition, x, constant(0, x.dtype()));
}

// A divisor or a radicand that is safe where the result is about to be discarded.
inline Tensor or_one(const Tensor& x) {
  return where(equal(x, constant(0, x.dtype())), constant(1, x.dtype()), x);
}

// These add no node when there is nothing to do.
inline Tensor conjugated(const Tensor& x) { return is_complex(x.dtype()) ? conj(x) : x; }
// A cast that takes the real part where it must: the transpose of every cast.
inline Tensor projected(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return is_complex(x.dtype()) && !is_complex(dtype) ? projected(real(x), dtype) : astype(x, dtype);
}
// For a rule of several steps, whose intermediate results would overflow 16 bits.
inline Tensor widened(const Tensor& x) { return projected(x, promote(x.dtype(), DType::float32)); }
inline Tensor reshaped(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : reshape(x, shape);
}
inline Tensor permuted(const Tensor& x, const Dims& order) {
  return std::ranges::is_sorted(order) ? x : permute_dims(x, order);
}

// Undoes a broadcast from `shape`: the transpose of `broadcast_to`.
Tensor sum_to(const Tensor& x, const Shape& shape);

#define WB_OPERATOR(symbol, op)                                                        \
  inline Tensor operator symbol(const Tensor& x, const Tensor& y) { return op(x, y); } \
  inline Tensor operator symbol(const Tensor& x, double y) {                           \
    return op(x, constant(y, x.dtype()));                                              \
  }                                                                                    \
  inline Tensor operator symbol(double x, const Tensor& y) { return op(constant(x, y.dtype()), y); }
WB_OPERATOR(+, add)
WB_OPERATOR(-, subtract)
WB_OPERATOR(*, multiply)
WB_OPERATOR(/, divide)
WB_OPERATOR(==, equal)
WB_OPERATOR(<, less)
WB_OPERATOR(<=, less_equal)
#undef WB_OPERATOR
inline Tensor operator-(const Tensor& x) { return negative(x); }

// Shape rules and rules that several families share.
Types broadcast_rule(const Call& call);
Types same_type_rule(const Call& call);
Types real_type_rule(const Call& call);
Types along_axis_rule(const Call& call);  // The first attribute is the axis.
inline constexpr auto pass_through = [](Seed g) -> Tensor { return g; };

// From a rule for each operand. Those of a linear or bilinear op are its transposes.
Derivative elementwise(auto... rules) { return {Derivative::Kind::elementwise, {Rule(rules)...}}; }
Derivative linear(auto... rules) { return {Derivative::Kind::linear, {Rule(rules)...}}; }
Derivative bilinear(auto... rules) { return {Derivative::Kind::bilinear, {Rule(rules)...}}; }
Derivative general(auto... rules) { return {Derivative::Kind::general, {Rule(rules)...}}; }

using X = Input<0>;
using Y = Input<1>;

// Defines an elementwise op of one operand, whose result has its type.
inline const Op& function(const char* name, const char* formula, const char* doc, Rule rule,
                          Domain domain = Domain::floating, Home home = Home::root) {
  return define({.name = name,
                 .home = home,
                 .doc = doc,
                 .formula = formula,
                 .operands = {{"x"}},
                 .domain = domain,
                 .infer = same_type_rule,
                 .derivative = elementwise(rule)});
}

// The same of two operands, which broadcast, with a rule for each.
inline const Op& function_of_two(const char* name, const char* formula, const char* doc, Rule first,
                                 Rule second, Domain domain = Domain::real_floating,
                                 Home home = Home::root) {
  return define({.name = name,
                 .home = home,
                 .doc = doc,
                 .formula = formula,
                 .operands = {{"x1"}, {"x2"}},
                 .domain = domain,
                 .infer = broadcast_rule,
                 .derivative = elementwise(first, second)});
}

}  // namespace wb::ops
