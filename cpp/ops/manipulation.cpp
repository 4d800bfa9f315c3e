// Ops that rearrange elements without changing them. Most share their input's storage.
#include "ops/ops.h"

namespace wb::ops {
namespace {

using enum Attribute::Kind;

const Operand kMany{"arrays", Operand::Role::value, true};

Types reshape_rule(const Call& call) {
  const Tensor& x = call.inputs[0];
  const Dims& wanted = call.attrs[0].dims();
  const auto refuse = [&](const auto&... why) {
    fail(ErrorKind::value, "cannot reshape ", x.shape(), " to ", wanted, ": ", why...);
  };
  if (std::ranges::count(wanted, -1) > 1) refuse("only one size can be -1");
  Dims sizes = wanted;
  const size_t free = std::ranges::find(sizes, -1) - sizes.begin();
  const bool has_free = free < sizes.size();
  if (has_free) sizes[free] = 1;
  Shape shape = checked_shape(sizes);

  const int64_t have = x.count(), fixed = shape.count();
  if (!has_free) {
    if (!compatible(have, fixed)) refuse("they hold ", have, " and ", fixed, " elements");
  } else if (fixed == 0) {
    refuse("beside an empty axis, -1 could be any size");
  } else if (have == kUnknown) {
    shape[free] = kUnknown;
  } else {
    if (have % fixed != 0) refuse(have, " elements are not a multiple of ", fixed);
    shape[free] = have / fixed;
  }
  return only({x.dtype(), std::move(shape)});
}

Types permute_rule(const Call& call) {
  const Tensor& x = call.inputs[0];
  const Dims& order = call.attrs[0].dims();
  const int rank = static_cast<int>(order.size());
  if (x.shape().ranked() && rank != x.rank()) {
    fail(ErrorKind::value, "the order ", order, " must list each axis of the shape ", x.shape());
  }
  Shape shape(rank, kUnknown);
  check_limits(shape);
  normalize_axes(order, rank);
  for (int i = 0; i < x.rank(); ++i) shape[i] = x.shape()[normalize_axis(order[i], rank)];
  return only({x.dtype(), std::move(shape)});
}

Types concat_rule(const Call& call) {
  const DType dtype = call.inputs[0].dtype();
  if (!std::ranges::all_of(call.inputs, &Shape::ranked, &Tensor::shape)) {
    return only({dtype, Shape::unranked()});
  }
  const Shape& first = call.inputs[0].shape();
  const int axis = normalize_axis(call.attrs[0].integer(), first.rank());
  Shape shape = first;
  for (const Tensor& part : call.inputs.subspan(1)) {
    const auto refuse = [&] {
      fail(ErrorKind::value, "cannot join ", first, " and ", part.shape(), " along axis ", axis,
           ": all their other sizes must match");
    };
    if (part.rank() != shape.rank()) refuse();
    for (int i = 0; i < shape.rank(); ++i) {
      const int64_t size = part.shape()[i];
      if (i == axis) {
        shape[i] = shape[i] == kUnknown || size == kUnknown ? kUnknown : shape[i] + size;
      } else {
        if (!compatible(shape[i], size)) refuse();
        shape[i] = merge(shape[i], size);
      }
    }
    check_limits(shape);
  }
  return only({dtype, std::move(shape)});
}

constexpr auto concat_gradient = [](Seed g, const Site& site) {
  const int axis = normalize_axis(site.attrs[0].integer(), g.rank());
  Tensors parts;
  int64_t start = 0;
  for (const TensorType& part : site.input_types) {
    parts.push_back(slice(g, range_along(axis, start, start + part.shape[axis])));
    start += part.shape[axis];
  }
  return parts;
};

// Each part is a Python object of a few hundred bytes, whatever it holds.
constexpr int64_t kMaxParts = int64_t{1} << 20;

Types unstack_rule(const Call& call) {
  TensorType part = call.inputs[0].type();
  const int axis = normalize_axis(call.attrs[0].integer(), part.shape.rank());
  const int64_t parts = part.shape[axis];
  if (parts == kUnknown || parts > kMaxParts) {
    fail(ErrorKind::value, "axis ", axis, " of ", part.shape, " must have a known size of at most ",
         kMaxParts);
  }
  part.shape.erase(axis);
  return Types(parts, part);
}

}  // namespace

const Op& identity = define({
    .name = "identity",
    .home = Home::internal,
    .doc = "The same elements as a value of its own, so that a tape can tell the two apart.",
    .formula = "x",
    .operands = {{"x"}},
    .infer = same_type_rule,
    .derivative = linear(pass_through),
});

const Op& copy = define({
    .name = "copy",
    .doc = "The same elements in contiguous storage of their own.",
    .formula = "x",
    .operands = {{"x"}},
    .infer = same_type_rule,
    .derivative = linear(pass_through),
});

const Op& stop_gradient = define({
    .name = "stop_gradient",
    .doc = "The same elements, through which no gradient flows.",
    .formula = "x",
    .operands = {{"x"}},
    .infer = same_type_rule,
});

const Op& reshape = define({
    .name = "reshape",
    .home = Home::internal,
    .doc = "The elements, in row-major order, in another shape. One size may be -1.",
    .formula = "x",
    .operands = {{"x"}},
    .attributes = {{"shape", dims}},
    .infer = reshape_rule,
    .derivative = linear([](Seed g, const Site& site) { return reshaped(g, site.shape()); }),
});

const Op& permute_dims = define({
    .name = "permute_dims",
    .doc = "The axes in another order: axis i of the result is axis `axes[i]` of `x`.",
    .formula = "x",
    .operands = {{"x"}},
    .attributes = {{"axes", dims}},
    .infer = permute_rule,
    .derivative = linear([](Seed g, const Site& site) {
      return permute_dims(g, inverse_permutation(site.attrs[0].dims()));
    }),
});

const Op& matrix_transpose = define({
    .name = "matrix_transpose",
    .doc = "The last two axes swapped.",
    .formula = "xᵀ",
    .operands = {{"x"}},
    .compose =
        [](const Call& call) {
          const Tensor& x = call.inputs[0];
          if (x.rank() < 2) fail(ErrorKind::value, "needs two axes or more, not ", x.shape());
          return permute_dims(x, axes_last(x.rank(), AxisSet().set(x.rank() - 2)));
        },
});

const Op& broadcast_to = define({
    .name = "broadcast_to",
    .doc = "`x` repeated along new leading axes and axes of size 1, without copying.",
    .formula = "x",
    .operands = {{"x"}},
    .attributes = {{"shape", dims}},
    .infer =
        [](const Call& call) {
          const Tensor& x = call.inputs[0];
          Shape shape = checked_shape(call.attrs[0].dims());
          if (!broadcasts_to(x.shape(), shape)) {
            fail(ErrorKind::value, "cannot broadcast ", x.shape(), " to ", shape);
          }
          return only({x.dtype(), std::move(shape)});
        },
    .derivative = linear(pass_through),
});

const Op& expand_dims = define({
    .name = "expand_dims",
    .doc = "`x` with new axes of size 1, at these positions of the result.",
    .formula = "x",
    .operands = {{"x"}},
    .attributes = {{"axis", dims, Dims{0}}},
    .compose =
        [](const Call& call) {
          const Tensor& x = call.inputs[0];
          if (!x.shape().ranked()) return x;  // Only its type is being asked for.
          Shape shape(x.rank() + call.attrs[0].dims().size(), 1);
          check_limits(shape);
          const AxisSet added = call.attrs[0].axes(shape.rank());
          for (int axis = 0, old = 0; axis < shape.rank(); ++axis) {
            if (!added[axis]) shape[axis] = x.shape()[old++];
          }
          return reshape(x, shape);
        },
});

const Op& squeeze = define({
    .name = "squeeze",
    .doc = "`x` without the given axes of size 1, or without all of them.",
    .formula = "x",
    .operands = {{"x"}},
    .attributes = {{"axis", dims, None()}},
    .compose =
        [](const Call& call) {
          const Tensor& x = call.inputs[0];
          if (!x.shape().ranked()) return x;  // Only its type is being asked for.
          if (call.attrs[0].is_none() && x.shape().count() == kUnknown) {
            fail(ErrorKind::value, "needs an axis, as the sizes ", x.shape(), " are not all known");
          }
          const AxisSet chosen = call.attrs[0].axes(x.rank());
          Shape shape;
          for (int axis = 0; axis < x.rank(); ++axis) {
            if (chosen[axis] && compatible(x.shape()[axis], 1)) continue;
            if (chosen[axis] && !call.attrs[0].is_none()) {
              fail(ErrorKind::value, "axis ", axis, " of ", x.shape(), " does not have size 1");
            }
            shape.push_back(x.shape()[axis]);
          }
          return reshape(x, shape);
        },
});

const Op& concat = define({
    .name = "concat",
    .home = Home::internal,
    .doc = "Tensors joined end to end along an axis that they have.",
    .formula = "[x0 x1 ...]",
    .operands = {kMany},
    .attributes = {{"axis", integer, 0}},
    .infer = concat_rule,
    .derivative = linear(concat_gradient),
});

const Op& stack = define({
    .name = "stack",
    .doc = "Tensors of one shape joined along a new axis.",
    .formula = "[x0, x1, ...]",
    .operands = {kMany},
    .attributes = {{"axis", integer, 0}},
    .compose =
        [](const Call& call) {
          Tensors parts;
          for (const Tensor& part : call.inputs) {
            if (part.shape() != call.inputs[0].shape()) {
              fail(ErrorKind::value, "the shapes ", call.inputs[0].shape(), " and ", part.shape(),
                   " differ");
            }
            parts.push_back(expand_dims(part, Dims{call.attrs[0].integer()}));
          }
          return concat(parts, call.attrs[0]);
        },
});

const Op& unstack = define({
    .name = "unstack",
    .doc = "A tuple of the slices of `x` along an axis.",
    .formula = "x[0], x[1], ...",
    .operands = {{"x"}},
    .attributes = {{"axis", integer, 0}},
    .returns_tuple = true,
    .infer = unstack_rule,
    .derivative = linear([](const Site& site) {
      const Tensor absent = zeros(site.output_types[0]);
      Tensors parts;
      for (const Tensor& seed : site.seeds) parts.push_back(seed ? seed : absent);
      return stack(parts, site.attrs[0]);
    }),
});

}  // namespace wb::ops
