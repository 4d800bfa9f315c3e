// Ops that collapse axes.
#include <cmath>

#include "ops/ops.h"

namespace wb::ops {
namespace {

using enum Attribute::Kind;

const Attribute kAxes{"axis", dims, None()}, kKeepDims{"keepdims", flag, false};

Shape reduced_shape(const Shape& shape, const Attr& axis, bool keepdims) {
  if (!shape.ranked()) return axis.is_none() && !keepdims ? Shape() : shape;
  const AxisSet reduced = axis.axes(shape.rank());
  Shape result;
  for (int i = 0; i < shape.rank(); ++i) {
    if (!reduced[i] || keepdims) result.push_back(reduced[i] ? 1 : shape[i]);
  }
  return result;
}

// How many elements go into each result.
int64_t group_size(const Shape& shape, const Attr& axis) {
  const AxisSet reduced = axis.axes(shape.rank());
  Shape group;
  for (int i = 0; i < shape.rank(); ++i) {
    if (reduced[i]) group.push_back(shape[i]);
  }
  return group.count();
}

Types reduction_rule(const Call& call) {
  const Tensor& x = call.inputs[0];
  return only({x.dtype(), reduced_shape(x.shape(), call.attrs[0], call.attrs[1].flag())});
}

Types extremum_rule(const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  if (shape.ranked() && group_size(shape, call.attrs[0]) == 0) {
    fail(ErrorKind::value, "cannot choose among no elements: the shape ", shape,
         " is empty along a reduced axis");
  }
  return reduction_rule(call);
}

Types position_rule(const Call& call) {
  Types types = extremum_rule(call);
  types[0].dtype = DType::int64;
  return types;
}

const Op& reduction(const char* name, const char* formula, const char* doc, Domain domain,
                    Types (*infer)(const Call&), Derivative derivative = {}) {
  return define({.name = name,
                 .doc = doc,
                 .formula = formula,
                 .operands = {{"x"}},
                 .attributes = {kAxes, kKeepDims},
                 .domain = domain,
                 .infer = infer,
                 .derivative = std::move(derivative)});
}

// A result or its gradient, with the reduced axes put back so that it broadcasts against the input.
Tensor with_axes_kept(const Tensor& result, const Site& site) {
  if (result.rank() == 0) return result;
  return reshaped(result, reduced_shape(site.shape(), site.attrs[0], true));
}

constexpr auto extremum_gradient = [](Seed g, Input<0> x, Output best, const Site& site) {
  const Tensor chosen = logical_or(x == with_axes_kept(best, site), isnan(x));
  const Tensor flow = widened(with_axes_kept(g, site));
  return keep_where(chosen, flow / sum(astype(chosen, flow.dtype()), site.attrs[0], true));
};

// For each element of a matrix, the product of the others in its row. Halving instead of dividing
// keeps derivatives of every order right at zeros.
Tensor product_of_others(const Tensor& x) {
  const int64_t rows = x.shape()[0], length = x.shape()[1], half = (length + 1) / 2;
  if (length <= 1) return full(x.shape(), 1, x.dtype());
  const Tensor padded = concat(x, full(Dims{rows, 2 * half - length}, 1, x.dtype()), 1);
  const Tensor left = slice(padded, range_along(1, 0, half));
  const Tensor right = slice(padded, range_along(1, half, 2 * half));
  const Tensor other_pairs = product_of_others(left * right);
  return slice(concat(other_pairs * right, other_pairs * left, 1), range_along(1, 0, length));
}

constexpr auto prod_gradient = [](Seed g, Input<0> x, const Site& site) {
  if (x.count() == 0) return zeros(x.type());
  const Dims order = axes_last(x.rank(), site.attrs[0].axes(x.rank()));
  // A product of some of the factors may overflow float32 though that of all the others does not.
  const Tensor grouped = permuted(projected(x, promote(x.dtype(), DType::float64)), order);
  const Tensor rows = reshape(grouped, Dims{-1, group_size(x.shape(), site.attrs[0])});
  const Tensor others = reshape(product_of_others(rows), grouped.shape());
  return with_axes_kept(g, site) * conjugated(permuted(others, inverse_permutation(order)));
};

const Attribute kCount{"count", number};

const Op& mean_square = define({
    .name = "mean_square",
    .home = Home::internal,
    .doc = "The sum of squares along some axes over `count`, even if the squares overflow.",
    .formula = "Σ x² / count",
    .operands = {{"x"}},
    .attributes = {kAxes, kKeepDims, kCount},
    .domain = Domain::real_floating,
    .infer = reduction_rule,
    .derivative = general([](Seed g, Input<0> x, const Site& site) {
      return x * (widened(with_axes_kept(g, site)) / (site.attrs[2].number<double>() / 2));
    }),
});

const Op& root_mean_square = define({
    .name = "root_mean_square",
    .home = Home::internal,
    .doc = "The square root of `mean_square` plus `eps`, without overflow or underflow. The slope "
           "is 0 where it is 0.",
    .formula = "√(Σ x² / count + eps)",
    .operands = {{"x"}},
    .attributes = {kAxes, kKeepDims, kCount, {"eps", number, 0}},
    .domain = Domain::real_floating,
    .infer = reduction_rule,
    .derivative = general([](Seed g, Input<0> x, Output y, const Site& site) {
      Tensor root = with_axes_kept(y, site);
      if (site.attrs[3].number<double>() == 0) {
        root = where(root == 0, constant(INFINITY, root.dtype()), root);
      }
      // x / root is near 1, whereas g / root may be out of range.
      return x / root * (widened(with_axes_kept(g, site)) / site.attrs[2].number<double>());
    }),
});

// The attributes are axis, keepdims and correction. Integers work in float64, since float32 would
// round large ones together before they are centred.
template <bool takes_root>
Tensor dispersion(const Call& call) {
  const Tensor& x = call.inputs[0];
  const Attr &axis = call.attrs[0], &keepdims = call.attrs[1];
  const DType dtype = promote(x.dtype(), wb::Kind::floating);
  const DType working = is_inexact(x.dtype()) ? promote(dtype, DType::float32) : DType::float64;
  // Halved, so that no distance from the mean overflows. Centring first, unlike E[x²] - E[x]²,
  // loses nothing to a large mean. A second time takes out the rounding of that mean, which would
  // give even equal elements a spread.
  const Tensor half = projected(x, working) * 0.5;
  const Tensor near_zero = half - mean(stop_gradient(half), axis, true);
  const Tensor centred = near_zero - mean(near_zero, axis, true);

  const double degrees_of_freedom = group_size(x.shape(), axis) - call.attrs[2].number<double>();
  const double count = degrees_of_freedom > 0 ? degrees_of_freedom / 4 : NAN;
  const auto measure = [&](const Tensor& parts, const Attr& axes, const Attr& keeps) {
    return takes_root ? root_mean_square(parts, axes, keeps, count, 0.0)
                      : mean_square(parts, axes, keeps, count);
  };
  if (!is_complex(dtype)) return projected(measure(centred, axis, keepdims), dtype);

  const AxisSet reduced = axis.axes(x.rank());
  Dims axes{0};
  for (int i = 0; i < x.rank(); ++i) {
    if (reduced[i]) axes.push_back(i + 1);
  }
  const Tensor result = measure(stack(real(centred), imag(centred), 0), axes, false);
  return reshaped(result, reduced_shape(x.shape(), axis, keepdims.flag()));
}

}  // namespace

Tensor sum_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const int added = x.rank() - shape.rank();
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis < added || shape[axis - added] != x.shape()[axis]) axes.push_back(axis);
  }
  return reshaped(sum(x, axes, added == 0), shape);
}

const Op& sum = define({
    .name = "sum",
    .doc = "The total along some axes, or all. Bool and integers give 64 bits.",
    .formula = "Σ x",
    .operands = {{"x"}},
    .attributes = {kAxes, kKeepDims},
    .domain = Domain::accumulating,
    .takes_dtype = true,
    .infer = reduction_rule,
    .derivative = linear([](Seed g, const Site& site) {
      return broadcast_to(with_axes_kept(g, site), site.shape());
    }),
});

const Op& prod = define({
    .name = "prod",
    .doc = "The product along some axes, or all. Bool and integers give 64 bits.",
    .formula = "Π x",
    .operands = {{"x"}},
    .attributes = {kAxes, kKeepDims},
    .domain = Domain::accumulating,
    .takes_dtype = true,
    .infer = reduction_rule,
    .derivative = general(prod_gradient),
});

const Op& max = reduction(
    "max", "max x",
    "The largest element along some axes, or NaN if there is one. Ties share the gradient. "
    "With `dim` it gives `values` and `indices`, as in PyTorch.",
    Domain::ordered, extremum_rule, general(extremum_gradient));

const Op& min = reduction(
    "min", "min x",
    "The smallest element along some axes, or NaN if there is one. Ties share the gradient. "
    "With `dim` it gives `values` and `indices`, as in PyTorch.",
    Domain::ordered, extremum_rule, general(extremum_gradient));

const Op& argmax =
    reduction("argmax", "arg max x",
              "The position of the first largest element, or of the first NaN. With no axis, or "
              "several, positions count through them in row-major order.",
              Domain::ordered, position_rule);

const Op& argmin =
    reduction("argmin", "arg min x",
              "The position of the first smallest element, or of the first NaN, as in `argmax`.",
              Domain::ordered, position_rule);

const Op& any = reduction("any", "∃ x", "Whether some element along the axes is non-zero.",
                          Domain::logical, reduction_rule);

const Op& all = reduction("all", "∀ x", "Whether every element along the axes is non-zero.",
                          Domain::logical, reduction_rule);

const Op& mean = define({
    .name = "mean",
    .doc = "The average along some axes, or all, without overflow. Bool and integers give float32.",
    .formula = "Σ x / n",
    .operands = {{"x"}},
    .attributes = {kAxes, kKeepDims},
    .domain = Domain::floating,
    .takes_dtype = true,
    .infer = reduction_rule,
    .derivative = linear([](Seed g, const Site& site) {
      const double count = group_size(site.shape(), site.attrs[0]);
      const Tensor share = projected(widened(g) / count, g.dtype());
      return broadcast_to(with_axes_kept(share, site), site.shape());
    }),
});

const Op& var = define({
    .name = "var",
    .doc = "The variance along some axes, or all. `correction=1` gives the sample variance, and is "
           "the default with `dim`, as in PyTorch.",
    .formula = "Σ (x - mean x)² / (n - correction)",
    .operands = {{"x"}},
    .attributes = {kAxes, kKeepDims, {"correction", number, 0}},
    .compose = dispersion<false>,
});

const Op& standard_deviation = define({
    .name = "std",
    .doc = "The square root of `var`, without overflow or underflow. The slope is 0 where it is 0.",
    .formula = "√(var x)",
    .operands = {{"x"}},
    .attributes = {kAxes, kKeepDims, {"correction", number, 0}},
    .compose = dispersion<true>,
});

const Op& logsumexp = define({
    .name = "logsumexp",
    .home = Home::nn,
    .doc = "The logarithm of the sum of exponentials along some axes, or all, without overflow.",
    .formula = "ln Σ eˣ",
    .operands = {{"x"}},
    .attributes = {kAxes, kKeepDims},
    .domain = Domain::real_floating,
    .compose =
        [](const Call& call) {
          const Tensor& x = call.inputs[0];
          const Attr &axis = call.attrs[0], &keepdims = call.attrs[1];
          if (x.count() == 0) return log(sum(x, axis, keepdims));
          const Tensor largest = max(stop_gradient(x), axis, true);
          const Tensor shift = keep_where(isfinite(largest), largest);
          const Tensor rest = log(sum(exp(x - shift), axis, keepdims));
          return rest + reshaped(shift, rest.shape());
        },
});

const Op& summary = define({
    .name = "summary",
    .home = Home::internal,
    .doc = "In one pass: the minimum and maximum of the finite elements; their mean and standard "
           "deviation; the numbers of NaNs, infinities and zeros, and the flat position of the "
           "first non-finite element, or -1. Of complex elements it takes the magnitudes.",
    .formula = "(min, max), (mean, std), (nans, infs, zeros, first)",
    .operands = {{"x"}},
    .returns_tuple = true,
    .infer =
        [](const Call& call) {
          const DType given = call.inputs[0].dtype();
          return Types{{is_inexact(given) ? DType::float64 : given, {2}},
                       {DType::float64, {2}},
                       {DType::int64, {4}}};
        },
});

}  // namespace wb::ops
