// x[...] and x[...] = value.
#pragma once

#include "core/key.h"
#include "core/tensor.h"
#include "python/boundary.h"

namespace wb::python {

struct Subscript {
  Key key;
  Tensors arrays;  // One per `array` item of the key.
};

Subscript parse_subscript(py::handle object);
py::object key_item_object(const KeyItem& item);

// The mapping and sequence slots of `Tensor`.
PyObject* get_item(PyObject* self, PyObject* subscript);
int set_item(PyObject* self, PyObject* subscript, PyObject* value);
PyObject* get_row(PyObject* self, Py_ssize_t index);

}  // namespace wb::python
