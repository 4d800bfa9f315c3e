// Ops that make a tensor from nothing, or from a random key.
//
// A key is two int64s: a seed and the number of the draw. Element i of a draw depends on the key
// and i alone, so it is the same on every device and at every thread count.
#include "ops/ops.h"

namespace wb::ops {
namespace {

using enum Attribute::Kind;

const Operand kKey{.name = "key", .role = Operand::Role::as_given, .read_by_host = true};
const Attribute kShape{"shape", dims}, kDType{"dtype", dtype};

// The first attribute is the shape and the last is the dtype.
Types requested_type_rule(const Call& call) {
  return only({call.attrs.back().dtype(), checked_shape(call.attrs[0].dims())});
}

void check_key(const Tensor& key) {
  if (key.dtype() != DType::int64 || !broadcasts_to(key.shape(), {2}) || key.count() == 1) {
    fail(ErrorKind::value, "a random key is two int64s, not ", key.dtype(), " ", key.shape());
  }
}

template <Kind kind>
Types draw_rule(const Call& call) {
  check_key(call.inputs[0]);
  if (const DType dtype = call.attrs.back().dtype(); kind_of(dtype) != kind) {
    fail(ErrorKind::type, "needs ", kind == Kind::floating ? "a floating-point" : "an integer",
         " dtype, not ", dtype);
  }
  return requested_type_rule(call);
}

}  // namespace

const Op& full = define({
    .name = "full",
    .home = Home::internal,
    .doc = "One number in every element.",
    .formula = "value",
    .attributes = {kShape, {"value", number}, kDType},
    .infer = requested_type_rule,
});

const Op& arange = define({
    .name = "arange",
    .home = Home::internal,
    .doc = "Evenly spaced numbers.",
    .formula = "start + i · step",
    .attributes = {kShape, {"start", number}, {"step", number}, kDType},
    .infer = requested_type_rule,
});

const Op& uniform = define({
    .name = "uniform",
    .home = Home::internal,
    .doc = "Random numbers spread evenly over [0, 1).",
    .formula = "U(0, 1)",
    .operands = {kKey},
    .attributes = {kShape, kDType},
    .infer = draw_rule<Kind::floating>,
});

const Op& normal = define({
    .name = "normal",
    .home = Home::internal,
    .doc = "Random numbers from the standard normal distribution.",
    .formula = "N(0, 1)",
    .operands = {kKey},
    .attributes = {kShape, kDType},
    .infer = draw_rule<Kind::floating>,
});

const Op& integers = define({
    .name = "integers",
    .home = Home::internal,
    .doc = "Random integers from `low` up to but not including `high`.",
    .formula = "U{low, ..., high - 1}",
    .operands = {kKey},
    .attributes = {kShape, {"low", integer}, {"high", integer}, kDType},
    .infer =
        [](const Call& call) {
          Types types = draw_rule<Kind::integer>(call);
          const int64_t low = call.attrs[1].integer(), high = call.attrs[2].integer();
          if (low >= high) fail(ErrorKind::value, "low ", low, " must be below high ", high);
          check_fits(low, types[0].dtype);
          check_fits(high - 1, types[0].dtype);
          return types;
        },
});

const Op& permutation = define({
    .name = "permutation",
    .home = Home::internal,
    .doc = "The numbers below `n` in random order.",
    .formula = "argsort of n random words",
    .operands = {kKey},
    .attributes = {{"n", integer}},
    .infer =
        [](const Call& call) {
          check_key(call.inputs[0]);
          return only({DType::int64, checked_shape({call.attrs[0].integer()})});
        },
});

}  // namespace wb::ops
