#include "python/boundary.h"

namespace wb::python {
namespace {

void drop_reference(void* object) {
  constexpr auto drop = [](void* pending) {
    Py_DECREF(static_cast<PyObject*>(pending));
    return 0;
  };
  if (!Py_IsInitialized()) return;
  PyGILState_Check() ? drop(object) : Py_AddPendingCall(drop, object);
}

PyObject* exception_type(ErrorKind kind) {
  PyObject* const in_order[] = {PyExc_ValueError,    PyExc_TypeError,   PyExc_IndexError,
                                PyExc_OverflowError, PyExc_MemoryError, PyExc_BufferError,
                                PyExc_RuntimeError};
  return in_order[static_cast<size_t>(kind)];
}

}  // namespace

void translate_errors() {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error&) {
      raise_current_exception();
    }
  });
}

host::Object hold(py::handle object) { return {Py_NewRef(object.ptr()), drop_reference}; }

py::object held(const host::Object& object) {
  if (!object) return py::none();
  return py::reinterpret_borrow<py::object>(static_cast<PyObject*>(object.get()));
}

void raise_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    if (!error.original) return PyErr_SetString(exception_type(error.kind()), error.what());
    // Each raising starts from the first traceback, which would otherwise grow and grow.
    const py::tuple carried = held(error.original);
    PyException_SetTraceback(carried[0].ptr(), carried[1].ptr());
    PyErr_SetObject(py::type::handle_of(carried[0]).ptr(), carried[0].ptr());
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace wb::python
