// The matrix product.
#include "ops/ops.h"

namespace wb::ops {
namespace {

Types matmul_rule(const Call& call) {
  const Shape &a = call.inputs[0].shape(), &b = call.inputs[1].shape();
  const DType dtype = call.inputs[0].dtype();
  if (!a.ranked() || !b.ranked()) return only({dtype, Shape::unranked()});
  const auto refuse = [&](const auto&... why) {
    fail(ErrorKind::value, "cannot multiply ", a, " by ", b, ": ", why...);
  };
  if (a.empty() || b.empty()) refuse("use * to scale by a scalar");
  const int64_t inner_a = a.back(), inner_b = b[std::max(b.rank() - 2, 0)];
  if (!compatible(inner_a, inner_b)) {
    refuse("the inner sizes ", inner_a, " and ", inner_b, " differ");
  }
  const auto batch = [](const Shape& s) {
    return Shape(s.begin(), s.end() - std::min(s.rank(), 2));
  };
  Shape shape;
  try {
    shape = broadcast(batch(a), batch(b));
  } catch (const Error&) {
    refuse("the batch shapes ", batch(a), " and ", batch(b), " do not broadcast");
  }
  if (a.rank() > 1) shape.push_back(a[a.rank() - 2]);
  if (b.rank() > 1) shape.push_back(b.back());
  return only({dtype, std::move(shape)});
}

// The gradient with the axes restored that vector operands left out of the product.
Tensor as_matrices(Tensor g, const Site& site) {
  if (site.input_types[1].shape.rank() == 1) g = expand_dims(g, Dims{-1});
  if (site.input_types[0].shape.rank() == 1) g = expand_dims(g, Dims{-2});
  return g;
}

Tensor as_rows(const Tensor& x) {
  return reshaped(x, {Shape(x.shape().begin(), x.shape().end() - 1).count(), x.shape().back()});
}

constexpr auto left_gradient = [](Seed g, Input<1> b, const Site& site) {
  return matmul(as_matrices(g, site),
                b.rank() == 1 ? expand_dims(b, Dims{0}) : matrix_transpose(b));
};

constexpr auto right_gradient = [](Seed g, Input<0> a, const Site& site) {
  const Tensor seed = as_matrices(g, site);
  if (site.shape().rank() > 2) {
    return matmul(a.rank() == 1 ? expand_dims(a, Dims{1}) : matrix_transpose(a), seed);
  }
  // One matrix served the whole batch: one tall product, instead of a product per item and a sum.
  return reshaped(matmul(matrix_transpose(as_rows(a)), as_rows(seed)), site.shape());
};

}  // namespace

const Op& matmul = define({
    .name = "matmul",
    .doc = "The matrix product over the last two axes; leading axes broadcast. A vector acts as a "
           "row on the left and as a column on the right.",
    .formula = "Σₖ x1[i, k] · x2[k, j]",
    .operands = {{"x1"}, {"x2"}},
    .domain = Domain::numeric,
    .infer = matmul_rule,
    .derivative = bilinear(left_gradient, right_gradient),
});

}  // namespace wb::ops
