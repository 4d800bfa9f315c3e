// Every row of the op table as a Python callable, which also serves as a method of `Tensor`.
#include <pybind11/pybind11.h>
#include <structmember.h>

#include <cstddef>

#include "ops/ops.h"
#include "python/bindings.h"
#include "python/tensor/arguments.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

struct OpObject {
  PyObject base;
  vectorcallfunc vectorcall;
  const Op* op;
  // Called instead when the keywords are PyTorch's, if they mean something else there.
  PyObject* as_in_pytorch;
};

const Op& op_of(PyObject* self) { return *reinterpret_cast<OpObject*>(self)->op; }

PyTypeObject* op_type;

Tensor cast_for(const Op& op, const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : blaming(op.name, [&] { return ops::astype(x, dtype); });
}

PyObject* call_op(PyObject* self, PyObject* const* args, size_t count, PyObject* names) {
  return guarded([&] {
    const Op& op = op_of(self);
    PyObject* as_in_pytorch = reinterpret_cast<OpObject*>(self)->as_in_pytorch;
    if (names && as_in_pytorch && has_pytorch_keyword(names)) {
      return PyObject_Vectorcall(as_in_pytorch, args, count, names);
    }
    auto [operands, attrs, dtype] = blaming(
        op.name, [&] { return parse_arguments(op, args, PyVectorcall_NARGS(count), names); });
    if (operands.rounded_to) return wrap(apply_and_round(op, operands)).release().ptr();
    Tensors& inputs = operands.inputs;
    if (dtype) inputs[0] = cast_for(op, inputs[0], *dtype);
    Tensors outputs = wb::apply(op, inputs, attrs);
    if (dtype) outputs[0] = cast_for(op, outputs[0], *dtype);
    if (!op.returns_tuple && outputs.size() == 1)
      return wrap(std::move(outputs[0])).release().ptr();
    return tuple_of(outputs, wrap).release().ptr();
  });
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject*) {
  return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

PyObject* repr(PyObject* self) { return PyUnicode_FromFormat("<op %s>", op_of(self).name); }

// In the form that `inspect.signature` reads.
std::string signature(const Op& op) {
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : ", ") + part; };
  for (const Operand& operand : op.operands) add(operand.name);
  for (size_t i = 0; i < op.attributes.size(); ++i) {
    if (i == positional_attributes(op)) add("*");
    const auto& [name, kind, fallback] = op.attributes[i];
    add(name + (fallback ? "=" + std::string(py::repr(to_python(*fallback))) : ""));
  }
  if (op.takes_dtype) add("dtype=None");
  return "(" + text + ")";
}

template <class Enum>
const char* name_of(Enum value, std::initializer_list<const char*> names) {
  return names.begin()[static_cast<size_t>(value)];
}

// The descriptor as plain data, for the stubs, the reference and the tests.
py::dict describe(const Op& op) {
  using namespace py::literals;
  py::list operands, attributes;
  for (const Operand& operand : op.operands) {
    operands.append(py::make_tuple(operand.name, operand.variadic));
  }
  for (const auto& [name, kind, fallback] : op.attributes) {
    attributes.append(py::make_tuple(
        name, name_of(kind, {"flag", "integer", "number", "dims", "dtype", "key", "object"})));
  }
  const char* derivative =
      op.compose
          ? "composed"
          : name_of(op.derivative.kind, {"none", "elementwise", "linear", "bilinear", "general"});
  return py::dict("home"_a = name_of(op.home, {"root", "nn", "internal"}), "formula"_a = op.formula,
                  "operands"_a = operands, "attributes"_a = attributes,
                  "returns_tuple"_a = op.returns_tuple, "derivative"_a = derivative);
}

PyGetSetDef op_properties[] = {
    property("__name__", nullptr, [](PyObject* op) { return py::str(op_of(op).name); }),
    property("__qualname__", nullptr, [](PyObject* op) { return py::str(op_of(op).name); }),
    property("__doc__", nullptr, [](PyObject* op) { return py::str(op_of(op).doc); }),
    property("__text_signature__", nullptr,
             [](PyObject* op) { return py::str(signature(op_of(op))); }),
    property("_descriptor", nullptr, [](PyObject* op) { return describe(op_of(op)); }),
    property("_definition", nullptr, [](PyObject* op) { return held(op_of(op).definition); }),
    {},
};

// By name, so that a model which holds an activation can be copied and pickled.
PyObject* reduce(PyObject* self, PyObject*) {
  return guarded([&] {
    const py::object find = py::module_::import("workbench._tensor.op_table").attr("find");
    return py::make_tuple(find, py::make_tuple(op_of(self).name)).release().ptr();
  });
}

PyMethodDef op_methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};

PyMemberDef op_members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(OpObject, vectorcall), READONLY, nullptr},
    {"_as_in_pytorch", T_OBJECT_EX, offsetof(OpObject, as_in_pytorch), 0, nullptr},
    {},
};

PyType_Slot op_slots[] = {
    {Py_tp_getset, op_properties},
    {Py_tp_members, op_members},
    {Py_tp_methods, op_methods},
    slot(Py_tp_call, PyVectorcall_Call),
    slot(Py_tp_descr_get, bind_to_instance),
    slot(Py_tp_repr, repr),
    {},
};

}  // namespace

py::object op_object(const Op& op) {
  py::object object = owned(PyType_GenericAlloc(op_type, 0));
  reinterpret_cast<OpObject*>(object.ptr())->vectorcall = call_op;
  reinterpret_cast<OpObject*>(object.ptr())->op = &op;
  return object;
}

void bind_ops(py::module_& module) {
  static PyType_Spec spec{"workbench._core.Op", sizeof(OpObject), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                              Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE |
                              Py_TPFLAGS_DISALLOW_INSTANTIATION,
                          op_slots};
  const py::object type = owned(PyType_FromSpec(&spec));
  op_type = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
  py::dict table;
  for (const Op& op : op_table()) table[op.name] = op_object(op);
  module.attr("Op") = type;
  module.attr("ops") = table;
}

}  // namespace wb::python
