// Python objects to an op's inputs, with the dtypes that its Python numbers take.
#pragma once

#include <span>

#include "core/op.h"
#include "python/boundary.h"

namespace wb::python {

struct Operands {
  Tensors inputs;
  // The dtype of the result, where a number makes the op itself work in a wider one.
  std::optional<DType> rounded_to{};
};

// What float32 keeps of a Python number: its leading bits, too few of them, or only 0 or infinity.
enum class Fit : char { normal, subnormal, none };
Fit fit_in_float32(py::handle number);

// One tensor per object. A Python number takes the dtype that the op will compute in, or a wider
// one where that would change the answer.
Operands parse_operands(const Op& op, std::span<PyObject* const> objects);

// The one result of an op whose operands have a `rounded_to`.
Tensor apply_and_round(const Op& op, const Operands& operands);

}  // namespace wb::python
