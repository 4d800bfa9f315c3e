// Comparisons, tests and logic. None has a derivative. Their scalar formulas are in formulas.inc.
#include "ops/ops.h"

namespace wb::ops {
namespace {

Types predicate_rule(const Call& call) {
  Types types = broadcast_rule(call);
  types[0].dtype = DType::boolean;
  return types;
}

const std::vector<Operand> kOne = {{"x"}}, kTwo = {{"x1"}, {"x2"}};

const Op& predicate(const char* name, const std::vector<Operand>& operands, const char* formula,
                    const char* doc, Domain domain = Domain::any) {
  return define({.name = name,
                 .doc = doc,
                 .formula = formula,
                 .operands = operands,
                 .domain = domain,
                 .infer = predicate_rule});
}

const Op& bitwise(const char* name, const std::vector<Operand>& operands, const char* formula,
                  const char* doc, Domain domain = Domain::integral) {
  return define({.name = name,
                 .doc = doc,
                 .formula = formula,
                 .operands = operands,
                 .domain = domain,
                 .infer = broadcast_rule});
}

}  // namespace

const Op& equal = predicate("equal", kTwo, "x1 = x2", "Where the two are equal. NaN never is.");
const Op& not_equal = predicate("not_equal", kTwo, "x1 ≠ x2", "Where the two differ.");
const Op& less = predicate("less", kTwo, "x1 < x2", "Where the first is smaller.", Domain::ordered);
const Op& less_equal =
    predicate("less_equal", kTwo, "x1 ≤ x2", "Where the first is no larger.", Domain::ordered);
const Op& greater =
    predicate("greater", kTwo, "x1 > x2", "Where the first is larger.", Domain::ordered);
const Op& greater_equal =
    predicate("greater_equal", kTwo, "x1 ≥ x2", "Where the first is no smaller.", Domain::ordered);

const Op& isnan = predicate("isnan", kOne, "x ≠ x", "Where elements are NaN.");
const Op& isinf = predicate("isinf", kOne, "|x| = ∞", "Where elements are infinite.");
const Op& isfinite =
    predicate("isfinite", kOne, "|x| < ∞", "Where elements are neither infinite nor NaN.");

const Op& signbit = predicate("signbit", kOne, "x < 0 or x is -0", "Where the sign bit is set.",
                              Domain::real_floating);

const Op& logical_and =
    predicate("logical_and", kTwo, "x1 ∧ x2", "Where both are non-zero.", Domain::logical);
const Op& logical_or =
    predicate("logical_or", kTwo, "x1 ∨ x2", "Where either is non-zero.", Domain::logical);
const Op& logical_xor =
    predicate("logical_xor", kTwo, "x1 ⊕ x2", "Where just one is non-zero.", Domain::logical);
const Op& logical_not =
    predicate("logical_not", kOne, "¬x", "Where elements are zero.", Domain::logical);

const Op& bitwise_and = bitwise("bitwise_and", kTwo, "x1 & x2", "The bits set in both.");
const Op& bitwise_or = bitwise("bitwise_or", kTwo, "x1 | x2", "The bits set in either.");
const Op& bitwise_xor = bitwise("bitwise_xor", kTwo, "x1 ^ x2", "The bits set in just one.");
const Op& bitwise_invert = bitwise("bitwise_invert", kOne, "~x", "Every bit flipped.");
const Op& bitwise_left_shift = bitwise(
    "bitwise_left_shift", kTwo, "x1 << x2",
    "The bits moved up. A count that is negative or past the width gives 0.", Domain::integer);
const Op& bitwise_right_shift = bitwise("bitwise_right_shift", kTwo, "x1 >> x2",
                                        "The bits moved down, keeping the sign.", Domain::integer);

}  // namespace wb::ops
