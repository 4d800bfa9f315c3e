// Running totals and products along one axis.
#include "ops/ops.h"

namespace wb::ops {

extern const Op &running_sum, &running_product;

namespace {

int axis_of(const Site& site) {
  return normalize_axis(site.attrs[0].integer(), site.shape().rank());
}

Tensor reversed(const Tensor& x, int axis) {
  Key key(axis + 1);
  key.back().step = -1;
  return slice(x, key);
}

// Element i is element i + by of `x`, or `filler` where there is none.
Tensor shifted(const Tensor& x, int axis, int64_t by, double filler) {
  const int64_t length = x.shape()[axis], kept = std::max<int64_t>(length - std::abs(by), 0);
  const Key head = range_along(axis, 0, kept), tail = range_along(axis, length - kept, length);
  return slice_update(broadcast_to(constant(filler, x.dtype()), x.shape()),
                      slice(x, by > 0 ? tail : head), by > 0 ? head : tail);
}

// The gradient of xᵢ is the product before it times sᵢ = gᵢ + xᵢ₊₁ · sᵢ₊₁. That recurrence is
// solved by doubling its reach and never by dividing, so every order is right at zeros.
constexpr auto running_product_gradient = [](Seed g, Input<0> x, Output y, const Site& site) {
  const int axis = axis_of(site);
  // The product of some later factors may overflow float32 though no running product does.
  const DType wide = promote(x.dtype(), DType::float64);
  Tensor total = projected(g, wide), factor = shifted(conjugated(projected(x, wide)), axis, 1, 0);
  for (int64_t reach = 1; reach < x.shape()[axis]; reach *= 2) {
    total = total + factor * shifted(total, axis, reach, 0);
    factor = factor * shifted(factor, axis, reach, 0);
  }
  return total * shifted(conjugated(y), axis, -1, 1);
};

}  // namespace

const Op& running_sum = define({
    .name = "running_sum",
    .home = Home::internal,
    .doc = "The total of each element and those before it along an axis.",
    .formula = "x[0] + ... + x[i]",
    .operands = {{"x"}},
    .attributes = {{"axis", Attribute::Kind::integer}},
    .domain = Domain::accumulating,
    .takes_dtype = true,
    .infer = along_axis_rule,
    .derivative = linear([](Seed g, const Site& site) {
      const int axis = axis_of(site);
      return reversed(running_sum(reversed(g, axis), axis), axis);
    }),
});

const Op& running_product = define({
    .name = "running_product",
    .home = Home::internal,
    .doc = "The product of each element and those before it along an axis.",
    .formula = "x[0] · ... · x[i]",
    .operands = {{"x"}},
    .attributes = {{"axis", Attribute::Kind::integer}},
    .domain = Domain::accumulating,
    .takes_dtype = true,
    .infer = along_axis_rule,
    .derivative = general(running_product_gradient),
});

}  // namespace wb::ops
