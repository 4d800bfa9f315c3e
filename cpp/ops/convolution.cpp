// Windows that slide over images of shape (batch, channels, height, width).
//
// A convolution and its two gradients are the three faces of one trilinear form, so the
// derivative of each is the other two. Max pooling has such a closed family as well.
#include "core/sliding.h"
#include "ops/ops.h"

namespace wb::ops {

extern const Op &convolve, &convolve_to_input, &convolve_to_weight, &pool_spread, &pool_pick;

namespace {

using enum Attribute::Kind;

const Attribute kStride{"stride", dims}, kPadding{"padding", dims}, kDilation{"dilation", dims};
const Attribute kGroups{"groups", integer}, kSize{"size", dims};

const Dims& checked_pair(const Call& call, size_t attribute, int64_t lowest) {
  const Dims& pair = call.attrs[attribute].dims();
  const auto fits = [&](int64_t n) { return n >= lowest && n < Sliding::kLimit; };
  if (pair.size() != 2 || !std::ranges::all_of(pair, fits)) {
    fail(ErrorKind::value, call.op.attributes[attribute].name, " takes one integer per axis, from ",
         lowest, " to 2**30, not ", pair);
  }
  return pair;
}

Shape four_axes(const Call& call, size_t operand) {
  const Shape& shape = call.inputs[operand].shape();
  if (shape.ranked() && shape.rank() != 4) {
    fail(ErrorKind::value, call.op.operands[operand].name, " needs 4 axes, not the shape ", shape);
  }
  return shape.ranked() ? shape : Shape(4, kUnknown);
}

// The shape of `image` with one element for each place of the window.
Shape slid_over(const Call& call, Shape image, const Dims& window) {
  checked_pair(call, 0, 1), checked_pair(call, 1, 0), checked_pair(call, 2, 1);
  const Dims sizes{image[2], image[3]};
  for (int axis : {0, 1}) {
    const Sliding along(call.attrs, axis, sizes[axis], window[axis]);
    const bool known = along.size != kUnknown && along.taps != kUnknown;
    if (known && (along.taps < 1 || along.taps >= Sliding::kLimit ||
                  along.span() > along.size + 2 * along.padding)) {
      fail(ErrorKind::value, "a window of ", window, " with dilation ", call.attrs[2].dims(),
           " does not fit an image of ", sizes, " with padding ", call.attrs[1].dims());
    }
    image[2 + axis] = known ? along.places() : kUnknown;
  }
  return image;
}

int64_t checked_groups(const Call& call) {
  const int64_t groups = call.attrs[3].integer();
  if (groups < 1 || groups >= Sliding::kLimit) {
    fail(ErrorKind::value, "groups must be from 1 to 2**30, not ", groups);
  }
  return groups;
}

Shape convolved(const Call& call, const Shape& x, const Shape& weight) {
  const int64_t groups = checked_groups(call);
  const auto divides = [&](int64_t channels) {
    return channels == kUnknown || channels % groups == 0;
  };
  if (!divides(x[1]) || !divides(weight[0])) {
    fail(ErrorKind::value, groups, " groups must divide the ", x[1], " input and ", weight[0],
         " output channels");
  }
  if (x[1] != kUnknown && !compatible(x[1] / groups, weight[1])) {
    fail(ErrorKind::value, "the input ", x, " has ", x[1] / groups,
         groups > 1 ? " channels a group" : " channels", ", but the weight ", weight, " takes ",
         weight[1]);
  }
  Shape result = slid_over(call, x, {weight[2], weight[3]});
  result[1] = weight[0];
  return result;
}

void check_matches(const Call& call, size_t operand, const Shape& expected) {
  const Shape given = four_axes(call, operand);
  if (!std::ranges::equal(given, expected, compatible)) {
    fail(ErrorKind::value, call.op.operands[operand].name, " must have the shape ", expected,
         ", not ", given);
  }
}

Types typed(const Call& call, Shape shape) {
  return only({call.inputs[0].dtype(), std::move(shape)});
}

Types to_input_rule(const Call& call) {
  const Shape g = four_axes(call, 0), weight = four_axes(call, 1);
  const Dims& size = checked_pair(call, 4, 0);
  const int64_t groups = checked_groups(call);
  const Shape x{g[0], weight[1] == kUnknown ? kUnknown : weight[1] * groups, size[0], size[1]};
  check_matches(call, 0, convolved(call, x, weight));
  return typed(call, x);
}

Types to_weight_rule(const Call& call) {
  const Shape g = four_axes(call, 0), x = four_axes(call, 1);
  const Dims& size = checked_pair(call, 4, 1);
  const int64_t groups = checked_groups(call);
  const Shape weight{g[1], x[1] == kUnknown ? kUnknown : x[1] / groups, size[0], size[1]};
  check_matches(call, 0, convolved(call, x, weight));
  return typed(call, weight);
}

// Applies one of the family with the attributes of the call at `site`.
Tensor sibling(const Op& op, const Tensor& a, const Tensor& b, const Site& site) {
  Attrs attrs(site.attrs.begin(), site.attrs.begin() + 4);
  if (&op != &convolve) attrs.push_back(Dims{site.shape()[2], site.shape()[3]});
  return wb::apply(op, Tensors{a, b}, attrs)[0];
}

Shape pooled(const Call& call, size_t image) {
  const Dims& size = checked_pair(call, 3, 1);
  Shape shape = slid_over(call, four_axes(call, image), size);
  if (const Dims& padding = call.attrs[1].dims();
      2 * padding[0] > size[0] || 2 * padding[1] > size[1]) {
    fail(ErrorKind::value, "the padding ", padding, " is over half the window ", size);
  }
  return shape;
}

// The operands are what flows, the image and its maxima.
template <bool ToImage>
Types tie_rule(const Call& call) {
  const Shape image = four_axes(call, 1), maxima = pooled(call, 1);
  check_matches(call, 0, ToImage ? maxima : image);
  check_matches(call, 2, maxima);
  return typed(call, ToImage ? image : maxima);
}

Tensor among_ties(const Op& op, const Tensor& g, const Tensor& x, const Tensor& maxima,
                  const Site& site) {
  return wb::apply(op, Tensors{g, x, maxima}, site.attrs)[0];
}

}  // namespace

const Op& convolve = define({
    .name = "convolve",
    .home = Home::internal,
    .doc = "Images correlated with filters of shape (out, in / groups, height, width).",
    .formula = "Σ x[n, c, i + p, j + q] · weight[o, c, p, q]",
    .operands = {{"x"}, {"weight"}},
    .attributes = {kStride, kPadding, kDilation, kGroups},
    .domain = Domain::real_floating,
    .infer =
        [](const Call& call) {
          const Shape x = four_axes(call, 0);
          return typed(call, convolved(call, x, four_axes(call, 1)));
        },
    .derivative = bilinear(
        [](Seed g, Input<1> w, const Site& site) { return sibling(convolve_to_input, g, w, site); },
        [](Seed g, Input<0> x, const Site& site) {
          return sibling(convolve_to_weight, g, x, site);
        }),
});

const Op& convolve_to_input = define({
    .name = "convolve_to_input",
    .home = Home::internal,
    .doc = "The gradient of `convolve` for images of a given size: a transposed convolution.",
    .formula = "Σ g[n, o, i - p, j - q] · weight[o, c, p, q]",
    .operands = {{"g"}, {"weight"}},
    .attributes = {kStride, kPadding, kDilation, kGroups, kSize},
    .domain = Domain::real_floating,
    .infer = to_input_rule,
    .derivative =
        bilinear([](Seed x, Input<1> w, const Site& site) { return sibling(convolve, x, w, site); },
                 [](Seed x, Input<0> g, const Site& site) {
                   return sibling(convolve_to_weight, g, x, site);
                 }),
});

const Op& convolve_to_weight = define({
    .name = "convolve_to_weight",
    .home = Home::internal,
    .doc = "The gradient of `convolve` for filters of a given size.",
    .formula = "Σ g[n, o, i, j] · x[n, c, i + p, j + q]",
    .operands = {{"g"}, {"x"}},
    .attributes = {kStride, kPadding, kDilation, kGroups, kSize},
    .domain = Domain::real_floating,
    .infer = to_weight_rule,
    .derivative =
        bilinear([](Seed w, Input<1> x, const Site& site) { return sibling(convolve, x, w, site); },
                 [](Seed w, Input<0> g, const Site& site) {
                   return sibling(convolve_to_input, g, w, site);
                 }),
});

const Op& pool_max = define({
    .name = "pool_max",
    .home = Home::internal,
    .doc = "The largest element of each window, or NaN if there is one. Ties share the gradient.",
    .formula = "max x[n, c, i + p, j + q]",
    .operands = {{"x"}},
    .attributes = {kStride, kPadding, kDilation, kSize},
    .domain = Domain::real_floating,
    .infer = [](const Call& call) { return typed(call, pooled(call, 0)); },
    .derivative = general([](Seed g, Input<0> x, Output maxima, const Site& site) {
      return among_ties(pool_spread, g, x, maxima, site);
    }),
});

const Op& pool_spread = define({
    .name = "pool_spread",
    .home = Home::internal,
    .doc = "A number per window, shared among the places where `x` reaches that window's maximum.",
    .formula = "Σ g / ties where x = maxima",
    .operands = {{"g"}, {"x"}, {"maxima"}},
    .attributes = {kStride, kPadding, kDilation, kSize},
    .domain = Domain::real_floating,
    .infer = tie_rule<true>,
    .derivative =
        linear([](Seed g, InputsFrom<1> at,
                  const Site& site) { return among_ties(pool_pick, g, at[0], at[1], site); },
               nullptr),
});

const Op& pool_pick = define({
    .name = "pool_pick",
    .home = Home::internal,
    .doc = "For each window, the mean of `g` over the places where `x` reaches its maximum.",
    .formula = "mean g where x = maxima",
    .operands = {{"g"}, {"x"}, {"maxima"}},
    .attributes = {kStride, kPadding, kDilation, kSize},
    .domain = Domain::real_floating,
    .infer = tie_rule<false>,
    .derivative =
        linear([](Seed g, InputsFrom<1> at,
                  const Site& site) { return among_ties(pool_spread, g, at[0], at[1], site); },
               nullptr),
});

}  // namespace wb::ops
