#include "python/tensor/dtypes.h"

#include <pybind11/numpy.h>

#include <array>

#include "python/bindings.h"

namespace wb::python {
namespace {

std::array<py::handle, kDTypeCount> objects;

char numpy_kind(const DTypeInfo& row) {
  return row.is_unsigned ? 'u' : "bifc"[static_cast<size_t>(row.kind)];
}

std::optional<DType> try_parse(py::handle object) {
  for (const DTypeInfo& row : kDTypes) {
    if (object.is(dtype_object(row.dtype))) return row.dtype;
  }
  const auto is_type = [&](PyTypeObject& type) { return object.ptr() == (PyObject*)&type; };
  if (is_type(PyFloat_Type)) return default_dtype(Kind::floating);
  if (is_type(PyComplex_Type)) return default_dtype(Kind::complex);
  if (PyUnicode_Check(object.ptr()) && object.equal(py::str("bfloat16"))) return DType::bfloat16;
  if (object.is_none()) return std::nullopt;  // NumPy would take it for float64.
  try {
    return from_numpy_dtype(py::dtype::from_args(py::reinterpret_borrow<py::object>(object)));
  } catch (const py::error_already_set&) {
    return std::nullopt;
  }
}

}  // namespace

py::object dtype_object(DType dtype) {
  return py::reinterpret_borrow<py::object>(objects[static_cast<size_t>(dtype)]);
}

py::object numpy_dtype(DType dtype) {
  if (dtype == DType::bfloat16) py::module_::import("ml_dtypes");  // It teaches NumPy the name.
  return py::dtype(info(dtype).name);
}

std::optional<DType> from_numpy_dtype(py::handle object) {
  const auto dtype = py::reinterpret_borrow<py::dtype>(object);
  if (dtype.kind() == 'V' && py::str("bfloat16").equal(py::str(dtype))) return DType::bfloat16;
  for (const DTypeInfo& row : kDTypes) {
    if (dtype.kind() == numpy_kind(row) && dtype.itemsize() == row.itemsize) return row.dtype;
  }
  return std::nullopt;
}

DType parse_dtype(py::handle object) {
  if (const std::optional<DType> dtype = try_parse(object)) return *dtype;
  std::string known;
  for (const DTypeInfo& row : kDTypes) known += (known.empty() ? "" : ", ") + std::string(row.name);
  fail(ErrorKind::type, std::string(py::repr(object)), " is not one of the dtypes: ", known);
}

void bind_dtypes(py::module_& module) {
  using Row = const DTypeInfo&;
  const auto name = [](Row row) { return row.name; };
  py::class_<DTypeInfo>(module, "DType", py::is_final(), "The type of a tensor's elements.")
      .def_property_readonly("name", name, "Such as \"float32\".")
      .def_property_readonly(
          "itemsize", [](Row row) { return row.itemsize; }, "The bytes that one element takes.")
      .def_property_readonly("_kind", [](Row row) { return numpy_kind(row); })
      .def("__repr__", name)
      .def("__eq__", [](Row row, py::handle other) { return try_parse(other) == row.dtype; })
      .def("__hash__", [](Row row) { return py::hash(py::str(row.name)); })
      .def("__reduce__", name)
      .attr("__module__") = "workbench";
  module.def("as_dtype", [](py::handle object) { return dtype_object(parse_dtype(object)); });
  module.def("numpy_dtype", [](Row row) { return numpy_dtype(row.dtype); });
  module.def("promote", [](Row a, Row b) { return dtype_object(promote(a.dtype, b.dtype)); });
  for (Row row : kDTypes) {
    objects[static_cast<size_t>(row.dtype)] = py::cast(row).release();
    module.attr(row.name) = dtype_object(row.dtype);
  }
}

}  // namespace wb::python
