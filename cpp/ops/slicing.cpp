// The primitives that read or replace part of a tensor. indexing.cpp builds `x[...]` from them.
//
// The index tensors of gather, scatter and index_add broadcast together and address the leading
// axes of `x`, one tensor per axis.
#include "ops/ops.h"

namespace wb::ops {
namespace {

using enum Attribute::Kind;

const Operand kIndices{"indices", Operand::Role::index, true};
const Attribute kKey{"key", key};
// Whether a negative index counts from the end, or is an error as a class label would be.
const Attribute kWrap{"wrap", flag};

Shape gathered_shape(const Shape& source, TensorSpan indices) {
  Shape shape;
  for (const Tensor& index : indices) shape = broadcast(shape, index.shape());
  if (!shape.ranked() || !source.ranked()) return Shape::unranked();
  axes_left_over({}, static_cast<int>(indices.size()), source);
  shape.append(source.begin() + indices.size(), source.end());
  return shape;
}

void check_fills(const Tensor& values, const Shape& selection) {
  check_limits(selection);
  if (!broadcasts_to(values.shape(), selection)) {
    fail(ErrorKind::value, "cannot put values of shape ", values.shape(),
         " into a selection of shape ", selection);
  }
}

Types scatter_rule(const Call& call) {
  check_fills(call.inputs[1], gathered_shape(call.inputs[0].shape(), call.inputs.subspan(2)));
  return same_type_rule(call);
}

// Of several writes to one place only the last survives, and only it has a gradient.
constexpr auto scattered_gradient = [](Seed g, InputsFrom<2> indices, const Site& site) {
  const Attr& wrap = site.attrs[0];
  const Shape places(g.shape().begin(), g.shape().begin() + indices.size());
  Shape writes = gathered_shape(places, indices);
  const Tensor turn = arange(writes, 0, 1, DType::int64);
  const Tensor last_turn = scatter(zeros({DType::int64, places}), turn, indices, wrap);
  const Tensor survived = gather(last_turn, indices, wrap) == turn;
  for (int axis = places.rank(); axis < g.rank(); ++axis) writes.push_back(1);
  return keep_where(reshaped(survived, writes), gather(g, indices, wrap));
};

}  // namespace

const Op& slice = define({
    .name = "slice",
    .home = Home::internal,
    .doc = "The part that integers, slices, `...` and `None` select, sharing storage.",
    .formula = "x[key]",
    .operands = {{"x"}},
    .attributes = {kKey},
    .infer =
        [](const Call& call) {
          const Tensor& x = call.inputs[0];
          return only({x.dtype(), selected_shape(call.attrs[0].key(), x.shape())});
        },
    .derivative = linear([](Seed g, const Site& site) {
      return slice_update(zeros(site.input_types[0]), g, site.attrs[0]);
    }),
});

const Op& slice_update = define({
    .name = "slice_update",
    .home = Home::internal,
    .doc = "`x` with the part that `slice` would select replaced.",
    .formula = "x[key] = values",
    .operands = {{"x"}, {"values"}},
    .attributes = {kKey},
    .infer =
        [](const Call& call) {
          check_fills(call.inputs[1], selected_shape(call.attrs[0].key(), call.inputs[0].shape()));
          return same_type_rule(call);
        },
    .derivative = linear(
        [](Seed g, const Site& site) {
          return slice_update(g, constant(0, g.dtype()), site.attrs[0]);
        },
        [](Seed g, const Site& site) { return slice(g, site.attrs[0]); }),
});

const Op& gather = define({
    .name = "gather",
    .home = Home::internal,
    .doc = "The elements or rows that index tensors pick.",
    .formula = "x[i, j, ...]",
    .operands = {{"x"}, kIndices},
    .attributes = {kWrap},
    .infer =
        [](const Call& call) {
          const Tensor& x = call.inputs[0];
          return only({x.dtype(), gathered_shape(x.shape(), call.inputs.subspan(1))});
        },
    .derivative = linear(
        [](Seed g, InputsFrom<1> indices, const Site& site) {
          return index_add(zeros(site.input_types[0]), g, indices, site.attrs[0]);
        },
        nullptr),
});

const Op& scatter = define({
    .name = "scatter",
    .home = Home::internal,
    .doc = "`x` with what `gather` would pick replaced. The last write to a place wins.",
    .formula = "x[i, j, ...] = values",
    .operands = {{"x"}, {"values"}, kIndices},
    .attributes = {kWrap},
    .infer = scatter_rule,
    .derivative = linear(
        [](Seed g, InputsFrom<2> indices, const Site& site) {
          return scatter(g, constant(0, g.dtype()), indices, site.attrs[0]);
        },
        scattered_gradient, nullptr),
});

const Op& index_add = define({
    .name = "index_add",
    .home = Home::internal,
    .doc = "`x` with values added to what `gather` would pick, once per index.",
    .formula = "x[i, j, ...] += values",
    .operands = {{"x"}, {"values"}, kIndices},
    .attributes = {kWrap},
    .domain = Domain::numeric,
    .infer = scatter_rule,
    .derivative = linear(
        pass_through,
        [](Seed g, InputsFrom<2> indices, const Site& site) {
          return gather(g, indices, site.attrs[0]);
        },
        nullptr),
});

const Op& nonzero = define({
    .name = "nonzero",
    .doc = "The positions of the non-zero elements, as a tuple of one index tensor per axis.",
    .formula = "{i : x[i] ≠ 0}",
    .operands = {{"x"}},
    .domain = Domain::logical,
    .returns_tuple = true,
    .infer =
        [](const Call& call) {
          const Shape& shape = call.inputs[0].shape();
          if (shape.rank() == 0) fail(ErrorKind::value, "needs one axis or more, not ", shape);
          return Types(shape.rank(), {DType::int64, {kUnknown}});
        },
});

}  // namespace wb::ops
