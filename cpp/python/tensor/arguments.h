// Python arguments to an op's inputs and attributes, as its descriptor directs, and back.
#pragma once

#include "core/op.h"
#include "python/boundary.h"
#include "python/tensor/operands.h"

namespace wb::python {

struct Arguments {
  Operands operands;
  Attrs attrs;
  std::optional<DType> dtype{};  // For an op that `takes_dtype`.
};

// The arguments of a vectorcall.
Arguments parse_arguments(const Op& op, PyObject* const* args, size_t positional, PyObject* names);

// How many attributes may be given by position. The rest need their names, which leaves room for
// new ones.
size_t positional_attributes(const Op& op);

// Whether a vectorcall's keywords include `dim` or `keepdim`.
bool has_pytorch_keyword(PyObject* names);

Attr parse_attribute(const Attribute& attribute, py::handle object);
inline int64_t parse_count(py::handle object) {
  return parse_attribute({"count", Attribute::Kind::integer}, object).integer();
}

// None stands for an unknown size, or an unknown rank.
using PartialShape = std::optional<std::vector<std::optional<int64_t>>>;
Shape parse_shape(const PartialShape& sizes);

py::object to_python(const Attr& attr);
// Unknown sizes, and an unknown rank, are None.
py::object to_python(const Shape& shape);
// (shape, dtype)
py::tuple to_python(const TensorType& type);
py::list to_python(const Types& types);
py::dict by_name(const Op& op, AttrSpan attrs);

}  // namespace wb::python
