#include "dispatch/promotion.h"

#include "ops/ops.h"

namespace wb {
namespace {

using enum Operand::Role;

// Bool, which promotes to anything, when there are no value operands.
DType common_dtype(const Op& op, TensorSpan inputs) {
  DType common = DType::boolean;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.operand(i).role == value) common = promote(common, inputs[i].dtype());
  }
  return common;
}

DType wanted_dtype(const Operand& operand, DType given, DType working) {
  switch (operand.role) {
    case value:
      return working;
    case condition:
      return DType::boolean;
    case index:
      if (kind_of(given) != Kind::integer) {
        fail(ErrorKind::type, operand.name, " must be integers, not ", given);
      }
      return DType::int64;
    case as_given:
      break;
  }
  return given;
}

// No dtype holds both int64 and uint64. But a negative number is less than any unsigned one, so
// such a pair compares as 0 and 1 do.
Tensors ordered_as_unsigned(const Tensor& x, const Tensor& y) {
  using namespace ops;
  const Tensor is_negative = (info(x.dtype()).is_unsigned ? y : x) < 0;
  const auto stand_in = [&](const Tensor& given) {
    return where(is_negative, constant(info(given.dtype()).is_unsigned, DType::uint64),
                 projected(given, DType::uint64));
  };
  return {stand_in(x), stand_in(y)};
}

}  // namespace

bool is_comparison(const Op& op) {
  return is_among(op, {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"});
}

DType working_dtype(const Op& op, DType common) {
  const auto [lowest, highest, cast] = op.domain;
  const Kind kind = kind_of(common);
  if (kind < lowest) fail(ErrorKind::type, "needs numbers, not bool; cast with astype");
  if (kind > highest) {
    const char* whole = lowest == Kind::boolean ? "bool or integers" : "integers";
    fail(ErrorKind::type, "needs ", highest == Kind::integer ? whole : "real numbers", ", not ",
         common);
  }
  if (cast == Domain::Cast::to_bool) return DType::boolean;
  if (cast == Domain::Cast::none || kind >= Kind::floating) return common;
  if (cast == Domain::Cast::to_float) return default_dtype(Kind::floating);
  return info(common).is_unsigned ? DType::uint64 : DType::int64;
}

bool needs_promotion(const Op& op, TensorSpan inputs) {
  const DType working = working_dtype(op, common_dtype(op, inputs));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (wanted_dtype(op.operand(i), inputs[i].dtype(), working) != inputs[i].dtype()) return true;
  }
  return false;
}

Tensors promoted(const Op& op, TensorSpan inputs) {
  const DType working = working_dtype(op, common_dtype(op, inputs));
  const auto is_integer = [](const Tensor& x) { return kind_of(x.dtype()) == Kind::integer; };
  if (working == DType::float64 && std::ranges::all_of(inputs, is_integer) && is_comparison(op)) {
    return ordered_as_unsigned(inputs[0], inputs[1]);
  }
  Tensors result;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType wanted = wanted_dtype(op.operand(i), inputs[i].dtype(), working);
    result.push_back(wanted == inputs[i].dtype() ? inputs[i] : ops::astype(inputs[i], wanted));
  }
  return result;
}

}  // namespace wb
