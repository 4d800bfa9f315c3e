// Python numbers, nested lists and NumPy arrays, to tensors and back.
#pragma once

#include <optional>

#include "core/tensor.h"
#include "python/boundary.h"

namespace wb::python {

// What a traced function gets for a float: an object whose `_symbol` is a float64 number.
extern PyTypeObject* traced_float_type;
inline bool is_traced_float(py::handle object) {
  return Py_IS_TYPE(object.ptr(), traced_float_type);
}

// The kind of a Python bool, int, float or complex. Such a number takes the dtype of the tensors it
// meets.
inline std::optional<Kind> number_kind(py::handle object) {
  if (PyLong_Check(object.ptr())) return PyBool_Check(object.ptr()) ? Kind::boolean : Kind::integer;
  if (PyFloat_Check(object.ptr()) || is_traced_float(object)) return Kind::floating;
  if (PyComplex_Check(object.ptr())) return Kind::complex;
  return std::nullopt;
}

Tensor from_number(py::handle number, DType dtype);

// Its floats keep their precision beside a float64 tensor.
Tensor from_list_beside(py::handle list, DType other);

// Whether `to_tensor` is meant for it. An operator leaves other objects to their own methods.
bool is_array_like(py::handle object);

// Reads our own tensors and copies anything else.
Tensor to_tensor(py::handle object, std::optional<DType> dtype = std::nullopt);

// The one element as a Python number. `how` names the way out, for errors and for tapes.
py::object to_number(const Tensor& tensor, const char* how);

}  // namespace wb::python
