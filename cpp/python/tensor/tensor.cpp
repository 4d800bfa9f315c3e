// The slots of `Tensor`: operators and the properties that hot loops read. workbench/_tensor
// adds the other methods.
#include <pybind11/stl.h>
#include <structmember.h>

#include <cstddef>

#include "devices/cpu/kernels/squares.h"
#include "devices/gpu/kernels/reading.h"
#include "devices/parallel_device.h"
#include "devices/pending.h"
#include "devices/remote_device.h"
#include "dispatch/handler.h"
#include "dispatch/statistics.h"
#include "dispatch/transfer.h"
#include "ops/ops.h"
#include "python/bindings.h"
#include "python/tensor/arguments.h"
#include "python/tensor/conversion.h"
#include "python/tensor/dtypes.h"
#include "python/tensor/handle.h"
#include "python/tensor/subscript.h"

namespace wb::python {
namespace {

const Tensor& peek(PyObject* self) { return handle_of(self)->peek(); }

template <size_t N>
struct OpName {
  constexpr OpName(const char (&name)[N]) { std::copy_n(name, N, text); }
  char text[N];
};

template <OpName name>
const Op& op_named() {
  static const Op& op = find_op(name.text);
  return op;
}

PyObject* call_operator(const Op& op, std::initializer_list<PyObject*> operands) {
  return guarded([&] {
    const Operands parsed = blaming(op.name, [&] { return parse_operands(op, operands); });
    if (parsed.rounded_to) return wrap(apply_and_round(op, parsed)).release().ptr();
    return wrap(std::move(wb::apply(op, parsed.inputs)[0])).release().ptr();
  });
}

PyObject* call_binary(const Op& op, PyObject* x, PyObject* y) {
  if (!is_array_like(handle_of(x) ? y : x)) Py_RETURN_NOTIMPLEMENTED;
  return call_operator(op, {x, y});
}

template <OpName name>
PyObject* unary(PyObject* x) {
  return call_operator(op_named<name>(), {x});
}

template <OpName name>
PyObject* binary(PyObject* x, PyObject* y) {
  return call_binary(op_named<name>(), x, y);
}

template <OpName name>
PyObject* in_place(PyObject* self, PyObject* other) {
  if (!is_array_like(other)) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    const Op& op = op_named<name>();
    blaming(op.name, [&] {
      // Parsed beside `self` for its dtype, which is let go at once so that it can be reused.
      const Tensor operand = parse_operands(op, std::array{self, other}).inputs[1];
      handle_of(self)->update(op, {&operand, 1});
    });
    return Py_NewRef(self);
  });
}

PyObject* power(PyObject* x, PyObject* y, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  int overflow = 0;
  const bool squares = PyLong_CheckExact(y) && PyLong_AsLongAndOverflow(y, &overflow) == 2;
  return squares ? unary<"square">(x) : binary<"pow">(x, y);
}

PyObject* power_in_place(PyObject* x, PyObject* y, PyObject*) { return in_place<"pow">(x, y); }

PyObject* compare(PyObject* x, PyObject* y, int relation) {
  // In the order of Py_LT to Py_GE.
  static const Op* const ops[] = {&find_op("less"),    &find_op("less_equal"),
                                  &find_op("equal"),   &find_op("not_equal"),
                                  &find_op("greater"), &find_op("greater_equal")};
  return call_binary(*ops[relation], x, y);
}

PyObject* to_float(PyObject* self) {
  return guarded([&] {
    if (handle_of(self)->is_differentiated()) {
      py::module_::import("workbench._tensor.escapes").attr("require_spelled_out")("float");
    }
    return PyNumber_Float(to_number(handle_of(self)->read(), "float()").ptr());
  });
}

PyObject* to_int(PyObject* self) {
  return guarded([&] { return PyNumber_Long(to_number(handle_of(self)->read(), "int()").ptr()); });
}

PyObject* to_index(PyObject* self) {
  const Tensor& x = peek(self);
  return guarded([&] {
    if (x.rank() != 0 || kind_of(x.dtype()) != Kind::integer) {
      fail(ErrorKind::type, "a ", x.dtype(), " tensor of shape ", x.shape(), " is not an integer");
    }
    return to_int(self);
  });
}

int to_bool(PyObject* self) {
  const auto truth = [&] {
    const Tensor x = handle_of(self)->read();
    if (x.count() != 1) {
      fail(ErrorKind::value, "a tensor of shape ", x.shape(),
           " is neither true nor false; use .any() or .all()");
    }
    return PyObject_IsTrue(to_number(x, "bool()").ptr());
  };
  return guarded(truth, -1);
}

Py_ssize_t length(PyObject* self) {
  const Shape& shape = peek(self).shape();
  if (peek(self).payload().symbolic &&
      (!shape.ranked() || (!shape.empty() && shape[0] == kUnknown))) {
    PyErr_SetString(PyExc_ValueError, "len() needs a size that was left unknown");
    return -1;
  }
  if (!shape.empty() && shape[0] != kUnknown) return shape[0];
  PyErr_SetString(PyExc_TypeError, shape.empty() ? "a tensor of shape () has no length and no rows"
                                                 : "the components differ in length; unpack them");
  return -1;
}

PyObject* iterate(PyObject* self) { return length(self) < 0 ? nullptr : PySeqIter_New(self); }

// By identity, so that variables can key a dictionary.
Py_hash_t hash(PyObject* self) { return static_cast<Py_hash_t>(handle_of(self)->birth()); }

PyObject* refuse_new(PyTypeObject*, PyObject*, PyObject*) {
  PyErr_SetString(PyExc_TypeError, "make a tensor with wb.asarray(data), not Tensor(data)");
  return nullptr;
}

void deallocate(PyObject* self) {
  auto* object = reinterpret_cast<TensorObject*>(self);
  if (object->weak_references) PyObject_ClearWeakRefs(self);
  object->handle.~Handle();
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

// None where components differ. A trace that left it open gives what refuses every use.
py::object size_of(const Tensor& x, int64_t figure, bool is_known) {
  if (is_known) return py::cast(figure);
  if (is_packed(x)) return py::none();
  return py::module_::import("workbench._function.specs").attr("UnknownSize")();
}

py::object total_of(const Tensor& x, int64_t figure) {
  return size_of(x, figure, x.count() != kUnknown);
}

py::object shape_of(const Tensor& x) {
  if (!x.payload().symbolic) return to_python(x.shape());
  if (!x.shape().ranked()) return size_of(x, 0, false);
  return tuple_of(x.shape(), [&](int64_t size) { return size_of(x, size, size != kUnknown); });
}

PyGetSetDef tensor_properties[] = {
    property("shape", "The size of each axis.", [](PyObject* x) { return shape_of(peek(x)); }),
    property(
        "ndim", "The number of axes.",
        [](PyObject* x) { return size_of(peek(x), peek(x).rank(), peek(x).shape().ranked()); }),
    property("size", "The number of elements.",
             [](PyObject* x) { return total_of(peek(x), peek(x).count()); }),
    property("nbytes", "The bytes that the elements would take side by side.",
             [](PyObject* x) { return total_of(peek(x), peek(x).type().nbytes()); }),
    property("dtype", "The type of the elements.",
             [](PyObject* x) { return dtype_object(peek(x).dtype()); }),
    property(
        "device", "Where the elements live.",
        [](PyObject* x) { return py::cast(peek(x).device(), py::return_value_policy::reference); }),
    property("T", "The axes in reverse order.",
             [](PyObject* x) {
               if (!peek(x).shape().ranked()) fail(ErrorKind::value, ".T needs a known rank");
               Dims order;
               for (int axis = peek(x).rank() - 1; axis >= 0; --axis) order.push_back(axis);
               return wrap(ops::permute_dims(handle_of(x)->read(), order));
             }),
    property("real", "The real part of each element.",
             [](PyObject* x) { return wrap(ops::real(handle_of(x)->read())); }),
    property("imag", "The imaginary part of each element.",
             [](PyObject* x) { return wrap(ops::imag(handle_of(x)->read())); }),
    property("mT", "The last two axes swapped.",
             [](PyObject* x) { return wrap(ops::matrix_transpose(handle_of(x)->read())); }),
    {},
};

PyMemberDef tensor_members[] = {
    {"__weaklistoffset__", T_PYSSIZET, sizeof(PyObject), READONLY, nullptr},
    {},
};

#define WB_OPERATOR(id, op) slot(Py_nb_##id, binary<op>), slot(Py_nb_inplace_##id, in_place<op>)

PyType_Slot tensor_slots[] = {
    {Py_tp_doc, const_cast<char*>("A handle to an immutable array. Make one with `asarray`.")},
    {Py_tp_getset, tensor_properties},
    {Py_tp_members, tensor_members},
    slot(Py_tp_new, refuse_new),
    slot(Py_tp_dealloc, deallocate),
    slot(Py_tp_hash, hash),
    slot(Py_tp_iter, iterate),
    slot(Py_tp_richcompare, compare),
    WB_OPERATOR(add, "add"),
    WB_OPERATOR(subtract, "subtract"),
    WB_OPERATOR(multiply, "multiply"),
    WB_OPERATOR(true_divide, "divide"),
    WB_OPERATOR(floor_divide, "floor_divide"),
    WB_OPERATOR(remainder, "remainder"),
    WB_OPERATOR(matrix_multiply, "matmul"),
    WB_OPERATOR(and, "bitwise_and"),
    WB_OPERATOR(or, "bitwise_or"),
    WB_OPERATOR(xor, "bitwise_xor"),
    WB_OPERATOR(lshift, "bitwise_left_shift"),
    WB_OPERATOR(rshift, "bitwise_right_shift"),
    slot(Py_nb_power, power),
    slot(Py_nb_inplace_power, power_in_place),
    slot(Py_nb_negative, unary<"negative">),
    slot(Py_nb_positive, unary<"positive">),
    slot(Py_nb_absolute, unary<"abs">),
    slot(Py_nb_invert, unary<"bitwise_invert">),
    slot(Py_nb_bool, to_bool),
    slot(Py_nb_float, to_float),
    slot(Py_nb_int, to_int),
    slot(Py_nb_index, to_index),
    slot(Py_mp_length, length),
    slot(Py_mp_subscript, get_item),
    slot(Py_mp_ass_subscript, set_item),
    slot(Py_sq_length, length),
    slot(Py_sq_item, get_row),
    {},
};

py::object new_variable(py::type type, py::handle initial, std::optional<std::string> name,
                        bool trainable) {
  auto* raw = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (!PyType_IsSubtype(raw, tensor_type)) fail(ErrorKind::type, "not a subclass of Tensor");
  context.refuse_in_trace("a Variable cannot be made");
  const Tensor value = blaming("Variable", [&] {
    const Tensor given = settle(to_tensor(initial));
    if (given.payload().symbolic) return ready(given);
    return placement.device ? bring(given, *placement.device) : given;
  });
  context.tell(&Handler::on_assignment, value, "Variable()");
  auto label = name ? std::make_shared<const std::string>(*name) : nullptr;
  return new_handle(raw, std::make_shared<Variable>(value, std::move(label), trainable));
}

void assign(py::handle self, py::handle value) {
  Variable& variable = expect_variable(self);
  // Python's floats have no width of their own, and must not pass through float32 on the way.
  const DType own = variable.peek().dtype();
  const auto dtype = is_inexact(own) ? std::optional(own) : std::nullopt;
  const Tensor given = blaming("assign", [&] { return to_tensor(value, dtype); });
  variable.assign(given);
  context.tell(&Handler::on_assignment, given, "assign()");
}

// What views hold, so that displaying a tensor does not keep it alive.
struct WeakValue {
  std::weak_ptr<const Value> value;
};

}  // namespace

void bind_tensor(py::module_& module) {
  static PyType_Spec spec{"workbench.Tensor", sizeof(TensorObject), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, tensor_slots};
  module.attr("Tensor") = owned(PyType_FromSpec(&spec));
  tensor_type = reinterpret_cast<PyTypeObject*>(py::object(module.attr("Tensor")).release().ptr());

  module.def("new_variable", new_variable);
  module.def("assign", assign);
  module.def("variable_name", [](py::handle self) {
    const auto& name = expect_variable(self).name;
    return name ? std::optional(*name) : std::nullopt;
  });
  module.def("rename", [](py::handle self, std::string name) {
    expect_variable(self).name = std::make_shared<const std::string>(std::move(name));
  });
  module.def("is_trainable", [](py::handle self) { return expect_variable(self).trainable; });

  module.def("storage_of", [](py::handle object) {
    using namespace py::literals;
    const Tensor& x = expect_handle(object, "x").peek();
    const Dims strides = is_pending(x) || failure_of(x) ? x.strides() : ready(x).strides();
    return py::dict("strides"_a = to_python(Attr(strides)),
                    "address"_a = reinterpret_cast<uintptr_t>(&x.payload()),
                    "nbytes"_a = x.payload().nbytes(), "values"_a = x.value()->payload.use_count(),
                    "holders"_a = x.value().use_count(), "exposed"_a = x.payload().exposed);
  });
  module.def("sum_of_squares", [](py::handle object) {
    const Tensor x = ready(expect_handle(object, "x").peek());
    if (is_remote(x) || gpu::is_read_in_place(x)) {
      const std::optional<Statistics> statistics = Statistics::of(x);
      if (statistics) return std::pow(statistics->size(), 2) * x.count();
    }
    return cpu::sum_of_squares(x.device().to_host(x));
  });
  module.def("unobserved", [](py::function work) {
    const Unobserved hidden;
    return work();
  });
  module.def("read", [](py::handle x) { return wrap(to_tensor(x)); });
  module.def("peek", [](py::handle x) {
    const Handle& handle = expect_handle(x, "x");
    if (handle.variable()) handle.variable()->drop_failed_values(true);
    return wrap(handle.peek().alias());
  });
  py::class_<WeakValue>(module, "WeakValue")
      .def(py::init([](py::handle x) { return WeakValue{expect_handle(x, "x").peek().value()}; }))
      .def("get", [](const WeakValue& weak) {
        const Tensor tensor(weak.value.lock());
        return wrap(tensor ? tensor.alias() : tensor);
      });
}

}  // namespace wb::python
