// Positions in sorted order. Sorted values are gathered with these, and get their gradient so.
#include "ops/ops.h"

namespace wb::ops {

const Op& sorting_order = define({
    .name = "sorting_order",
    .home = Home::internal,
    .doc = "The positions that sort each line along an axis. Equal elements keep their order, and "
           "NaN counts as the largest.",
    .formula = "arg sort x",
    .operands = {{"x"}},
    .attributes = {{"axis", Attribute::Kind::integer}, {"descending", Attribute::Kind::flag}},
    .domain = Domain::ordered,
    .infer = [](const Call& call) { return only({DType::int64, along_axis_rule(call)[0].shape}); },
});

const Op& insertion_points = define({
    .name = "insertion_points",
    .home = Home::internal,
    .doc = "Where each value belongs in a sorted vector: before its equals, or with `right` after.",
    .formula = "#{i : sorted[i] < value}",
    .operands = {{"sorted"}, {"values"}},
    .attributes = {{"right", Attribute::Kind::flag}},
    .domain = Domain::ordered,
    .infer =
        [](const Call& call) {
          if (const Shape& shape = call.inputs[0].shape(); shape.ranked() && shape.rank() != 1) {
            fail(ErrorKind::value, "can search only a vector, not a tensor of shape ", shape);
          }
          return only({DType::int64, call.inputs[1].shape()});
        },
});

}  // namespace wb::ops
