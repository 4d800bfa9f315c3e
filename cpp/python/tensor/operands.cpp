#include "python/tensor/operands.h"

#include <cmath>

#include "core/storage.h"
#include "dispatch/handler.h"
#include "dispatch/promotion.h"
#include "ops/ops.h"
#include "python/tensor/conversion.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

bool is_linear(const Op& op) { return is_among(op, {"add", "subtract", "multiply"}); }

// Any other op only selects, and so rounds a number as it would any result.
bool computes(const Op& op) {
  return is_linear(op) || is_among(op, {"divide", "floor_divide", "remainder", "pow", "atan2",
                                        "hypot", "logaddexp"});
}

// A real number as it is, and as a 16-bit float would hold it.
std::pair<float, float> with_rounding(py::handle number, DType half) {
  const py::object plain = is_traced_float(number) ? owned(PyNumber_Float(number.ptr()))
                                                   : py::reinterpret_borrow<py::object>(number);
  const float exact = *host_data<float>(from_number(plain, DType::float32));
  return {exact, visit(half, [&]<Half T>() { return convert<T>(exact).widened(); })};
}

// Whether an op on 16-bit floats must compute with this number in float32.
bool needs_float32(const Op& op, py::handle number, DType half) {
  if (!computes(op)) return false;
  // A trace cannot tell whether 16 bits hold its float. Only the linear ops have derivatives with
  // the same bits either way, and so may take the shorter one in eager mode.
  if (is_traced_float(number) || (!is_linear(op) && !PyLong_Check(number.ptr()))) return true;
  const auto [exact, rounded] = with_rounding(number, half);
  return exact != rounded;
}

// `x == 0.1` holds for the 16-bit float nearest to 0.1, but `x < 1e-8` must hold for 0.
bool is_out_of_range(py::handle number, DType half) {
  const auto [exact, rounded] = with_rounding(number, half);
  return exact != rounded && (rounded == 0 || std::isinf(rounded));
}

// Any integer can be compared with the elements of a dtype, whether it fits there or not.
Tensor compared_with_integers(py::handle number, DType dtype) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) {
    const bool fits = visit(dtype, [&]<Integer T>() { return std::in_range<T>(value); });
    return from_number(number, fits ? dtype : DType::int64);
  }
  if (dtype == DType::uint64 && overflow > 0 && number <= py::int_(UINT64_MAX)) {
    return from_number(number, dtype);
  }
  return from_number(py::float_(overflow * HUGE_VAL), DType::float32);
}

// A number to compare with a tensor of the dtype `other`.
Tensor compared(py::handle number, DType other, DType working) {
  if (kind_of(working) == Kind::integer) return compared_with_integers(number, working);
  if (is_half(working) && is_out_of_range(number, working)) working = DType::float32;
  // float32 would round large integers together.
  if (kind_of(other) == Kind::integer && itemsize(other) >= 4) {
    working = promote(working, DType::float64);
  }
  return from_number(number, working);
}

}  // namespace

// A traced float is looked at without being read, since its fit is part of the trace's signature.
Fit fit_in_float32(py::handle number) {
  double value = 0;
  if (PyFloat_Check(number.ptr())) {
    value = PyFloat_AS_DOUBLE(number.ptr());
  } else if (PyLong_Check(number.ptr())) {
    value = PyLong_AsDouble(number.ptr());
    if (value == -1) PyErr_Clear();  // One that no float holds is refused when it is converted.
  } else if (is_traced_float(number)) {
    value = number.attr("_value").cast<double>();
  }
  const float rounded = value;
  if (std::isnormal(rounded) || value == 0 || !std::isfinite(value)) return Fit::normal;
  return rounded == 0 || std::isinf(rounded) ? Fit::none : Fit::subnormal;
}

Operands parse_operands(const Op& op, std::span<PyObject* const> objects) {
  Operands parsed;
  Tensors& inputs = parsed.inputs;
  std::optional<Kind> numbers;
  SmallVector<size_t, 2> lists;
  DType common = DType::boolean;
  for (size_t i = 0; i < objects.size(); ++i) {
    const Handle* handle = handle_of(objects[i]);
    const Operand::Role role = op.operand(i).role;
    const bool is_value = role == Operand::Role::value || role == Operand::Role::as_given;
    if (const auto kind = handle || !is_value ? std::nullopt : number_kind(objects[i])) {
      numbers = std::max(numbers, kind);
      inputs.emplace_back();
      continue;
    }
    if (!handle && is_value && is_sequence(objects[i])) {
      lists.push_back(i);
      inputs.emplace_back();
      continue;
    }
    const Tensor& input = inputs.emplace_back(handle ? handle->read() : to_tensor(objects[i]));
    if (is_value) common = promote(common, input.dtype());
  }
  for (size_t i : lists) {
    inputs[i] = from_list_beside(objects[i], common);
    common = promote(common, inputs[i].dtype());
  }
  if (!numbers) return parsed;

  const DType dtype = working_dtype(op, promote(common, *numbers));
  const bool is_narrow = is_inexact(dtype) && real_dtype(dtype) != DType::float64;
  const bool may_not_fit = is_half(common) || kind_of(common) == Kind::integer;
  for (size_t i = 0; i < objects.size(); ++i) {
    if (inputs[i]) continue;
    const Fit fit = is_narrow ? fit_in_float32(objects[i]) : Fit::normal;
    if (fit != Fit::normal && computes(op)) [[unlikely]] {
      inputs[i] = from_number(objects[i], promote(dtype, DType::float64));
      parsed.rounded_to = dtype;
    } else if (fit == Fit::none && is_comparison(op)) [[unlikely]] {
      inputs[i] = from_number(objects[i], promote(dtype, DType::float64));
    } else if (may_not_fit && is_comparison(op)) {
      inputs[i] = compared(objects[i], common, dtype);
    } else if (is_half(dtype) && needs_float32(op, objects[i], dtype)) {
      inputs[i] = from_number(objects[i], DType::float32);
      parsed.rounded_to = dtype;
    } else {
      inputs[i] = from_number(objects[i], dtype);
    }
  }
  return parsed;
}

// Under a scope that bears the op's name, as the parts of a composed op are.
Tensor apply_and_round(const Op& op, const Operands& operands) {
  const Override inside(current_scope(), context.top ? nested_scope(op.name) : current_scope());
  return ops::astype(wb::apply(op, operands.inputs)[0], *operands.rounded_to);
}

}  // namespace wb::python
