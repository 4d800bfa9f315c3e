// Where C++ exceptions become Python ones, and Python objects the runtime's.
#pragma once

#include <pybind11/pybind11.h>

#include <exception>

#include "core/error.h"
#include "core/host.h"

namespace wb::python {

namespace py = pybind11;

// A Python object as the runtime keeps it, and back. A null one is None.
host::Object hold(py::handle object);
py::object held(const host::Object& object);

// Sets the Python error that stands for the exception being handled.
void raise_current_exception();
// Has pybind11's bindings do the same for an `Error`.
void translate_errors();

// Runs the body of a CPython slot, which must return `on_error` instead of throwing.
template <class Body, class Result = std::invoke_result_t<Body>>
Result guarded(Body&& body, std::type_identity_t<Result> on_error = {}) {
  try {
    return body();
  } catch (const std::exception&) {
    raise_current_exception();
    return on_error;
  }
}

// Takes over a new reference from the C API, throwing if the call failed.
inline py::object owned(PyObject* result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

inline const char* type_name(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

inline bool is_sequence(py::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

// A list or tuple as a tuple, which Python code that runs while we read it cannot change.
inline py::tuple frozen(py::handle sequence) { return owned(PySequence_Tuple(sequence.ptr())); }

py::tuple tuple_of(const auto& items, const auto& convert) {
  py::tuple tuple(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, py::object(convert(items[i])).release().ptr());
  }
  return tuple;
}

// A read-only attribute whose value is `getter(self)`.
template <class Getter>
PyGetSetDef property(const char* name, const char* doc, Getter) {
  constexpr auto get = [](PyObject* self, void*) {
    return guarded([&] { return py::object(Getter()(self)).release().ptr(); });
  };
  return {name, get, nullptr, doc, nullptr};
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

}  // namespace wb::python
