// Takes the arguments of a traced function apart, into what a trace runs on and the key that says
// which trace will do. It runs at every call, which is why it is not Python.
#include "dispatch/id_map.h"
#include "dispatch/transfer.h"
#include "graph/fingerprint.h"
#include "python/bindings.h"
#include "python/tensor/conversion.h"
#include "python/tensor/handle.h"
#include "python/tensor/operands.h"

namespace wb::python {
namespace {

// Whether a leaf is an input of the trace. Any other is part of the key.
bool is_input(py::handle leaf) {
  if (const Handle* handle = handle_of(leaf)) return !handle->variable();
  PyObject* object = leaf.ptr();
  if (PyFloat_Check(object)) return true;
  if (leaf.is_none() || PyLong_Check(object) || PyComplex_Check(object) ||
      PyUnicode_Check(object) || PyType_Check(object)) {
    return false;
  }
  if (!py::hasattr(py::type::handle_of(leaf), "__array__")) return false;
  // NumPy's integers and bools serve as axes and switches, as Python's do.
  const py::module_ numpy = py::module_::import("numpy");
  return !py::isinstance(leaf, numpy.attr("integer")) && !py::isinstance(leaf, numpy.attr("bool_"));
}

class Signature : Fingerprint {
 public:
  Signature() { add(placement.device), add(placement.copies), add(placement.soft); }

  void take(py::handle object, int depth = 0) {
    if (depth > kMaxRank) {
      fail(ErrorKind::value, "a list, tuple or dict holds itself, or nests more than 64 deep");
    }
    if (is_sequence(object)) {
      const py::tuple items = frozen(object);
      add_container(object, items.size());
      for (py::handle item : items) take(item, depth + 1);
    } else if (PyDict_Check(object.ptr())) {
      add_container(object, PyDict_GET_SIZE(object.ptr()));
      for (py::handle key : frozen(object)) add_static(key), take(object[key], depth + 1);
    } else if (PyFloat_Check(object.ptr())) {
      add('f'), add(Py_TYPE(object.ptr())), add(fit_in_float32(object));
      inputs_.append(object);
    } else if (!is_input(object)) {
      add_static(object);
    } else {
      add_tensor(handle_of(object) ? py::reinterpret_borrow<py::object>(object)
                                   : wrap(settle(to_tensor(object))));
    }
  }

  py::tuple finish() {
    key_.append(py::bytes(bytes));
    return py::make_tuple(py::tuple(key_), inputs_);
  }

 private:
  void add_container(py::handle object, size_t size) {
    add('('), add(Py_TYPE(object.ptr())), add(size);
  }

  // By address if it cannot be compared. The trace keeps it alive, so no other gets that address.
  void add_static(py::handle object) {
    add('s'), add(Py_TYPE(object.ptr()));
    if (!handle_of(object) && PyObject_Hash(object.ptr()) != -1) return key_.append(object);
    PyErr_Clear();
    add('@'), add(object.ptr());
  }

  // A tape inside the function takes a tensor that is passed twice for one.
  void add_tensor(const py::object& object) {
    const Tensor& x = handle_of(object)->peek();
    add('t'), add(x.dtype()), add(&x.device()), add(x.shape().ranked() ? x.rank() : -1);
    for (int64_t size : x.shape()) add(size);
    const ValueIndex earlier = seen_.find(x.id());
    if (earlier == kNoIndex) seen_.set(x.id(), static_cast<ValueIndex>(inputs_.size()));
    add(earlier), add(earlier != kNoIndex && object.is(inputs_[earlier]));
    inputs_.append(object);
  }

  py::list key_, inputs_;
  IdMap seen_;
};

}  // namespace

void bind_signature(py::module_& module) {
  module.def("is_input", is_input);
  module.def("signature_of", [](py::handle args, py::handle kwargs, py::handle random_stream) {
    Signature signature;
    signature.take(args);
    signature.take(kwargs);
    signature.take(random_stream);
    return signature.finish();
  });
}

}  // namespace wb::python
