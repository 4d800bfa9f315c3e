// Python arguments to an op's inputs and attributes, as its descriptor directs, and back.
#pragma once

#include <span>

#include "core/op.h"
#include "python/boundary.h"

namespace wb::python {

struct Arguments {
  Tensors inputs;
  Attrs attrs;
  std::optional<DType> dtype{};  // For an op that `takes_dtype`.
};

// The arguments of a vectorcall.
Arguments parse_arguments(const Op& op, PyObject* const* args, size_t positional, PyObject* names);

// How many attributes may be given by position. The rest need their names, which leaves room for
// new ones.
size_t positional_attributes(const Op& op);

// One tensor per object. Python numbers take the dtype that the op will compute in.
Tensors parse_operands(const Op& op, std::span<PyObject* const> objects);

Attr parse_attribute(const Attribute& attribute, py::handle object);
inline int64_t parse_count(py::handle object) {
  return parse_attribute({"count", Attribute::Kind::integer}, object).integer();
}

py::object to_python(const Attr& attr);
// Unknown sizes, and an unknown rank, are None.
py::object to_python(const Shape& shape);
// (shape, dtype)
py::tuple to_python(const TensorType& type);
py::dict by_name(const Op& op, AttrSpan attrs);

}  // namespace wb::python
