#include "python/boundary.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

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

// At exit, Python ends a daemon thread that asks for the GIL by unwinding its stack, which would
// abort the process from inside a destructor. Such a thread waits for the end instead.
void relock(void* token) {
  try {
    PyEval_RestoreThread(static_cast<PyThreadState*>(token));
  } catch (...) {
    for (;;) pause();
  }
}

int attach() {
  try {
    return PyGILState_Ensure();
  } catch (...) {
    for (;;) pause();
  }
}

Error caught(const std::string& note) {
  try {
    throw;
  } catch (const Error& error) {
    if (!error.original) {
      Error noted = error;
      noted.add_note(note);
      return noted;
    }
  } catch (const std::exception&) {
    // Python has a type for it, as for the above.
  }
  raise_current_exception();
  const py::error_already_set raised;
  if (raised.trace()) PyException_SetTraceback(raised.value().ptr(), raised.trace().ptr());
  // It fails only for an exception whose notes have been tampered with, which then goes without.
  const py::str sentence("It was raised " + note + ".");
  Py_XDECREF(PyObject_CallMethod(raised.value().ptr(), "add_note", "O", sentence.ptr()));
  PyErr_Clear();
  Error carrier(ErrorKind::runtime, raised.what());
  carrier.original = hold(py::make_tuple(raised.value(), raised.value().attr("__traceback__")));
  return carrier;
}

bool can_strike_anywhere(const std::exception& error) {
  if (const auto* ours = dynamic_cast<const Error*>(&error))
    return ours->kind() == ErrorKind::memory;
  const auto* raised = dynamic_cast<const py::error_already_set*>(&error);
  return !raised || !raised->matches(PyExc_Exception) || raised->matches(PyExc_MemoryError);
}

// Remembers recent code objects, so that most ops cost no string comparison and no allocation.
class CodeCache {
 public:
  struct Entry {
    host::Object code;
    bool is_library = false;
  };

  const Entry& look_up(PyCodeObject* code) {
    Entry& entry = entries_[reinterpret_cast<uintptr_t>(code) / 16 % entries_.size()];
    if (entry.code.get() != code) {
      const bool is_library = std::ranges::any_of(folders_, [&](const py::object& folder) {
        return PyUnicode_Tailmatch(code->co_filename, folder.ptr(), 0, PY_SSIZE_T_MAX, -1) == 1;
      });
      entry = {hold(reinterpret_cast<PyObject*>(code)), is_library};
    }
    return entry;
  }

  void add_library(py::handle folder) {
    folders_.push_back(py::str(py::module_::import("os.path").attr("join")(folder, "")));
    entries_.fill({});
  }

 private:
  std::vector<py::object> folders_;
  std::array<Entry, 61> entries_;
};

CodeCache* code_cache;

// The innermost frame that is the user's own.
host::SourcePosition current_position() {
  auto frame = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (frame) {
    auto* raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    PyCodeObject* code = PyFrame_GetCode(raw);
    Py_DECREF(code);  // The frame keeps it alive.
    if (const auto& entry = code_cache->look_up(code); !entry.is_library) {
      return {entry.code, PyFrame_GetLasti(raw)};
    }
    frame = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetBack(raw)));
  }
  return {};
}

std::string describe_position(const host::SourcePosition& position) {
  try {
    return py::str(py::module_::import("workbench._base.sites")
                       .attr("describe")(held(position.code), position.offset));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return "an unknown line";  // This is called while reporting another error.
  }
}

PyObject* exception_type(ErrorKind kind) {
  PyObject* const in_order[] = {PyExc_ValueError,    PyExc_TypeError,   PyExc_IndexError,
                                PyExc_OverflowError, PyExc_MemoryError, PyExc_BufferError,
                                PyExc_RuntimeError};
  return in_order[static_cast<size_t>(kind)];
}

}  // namespace

void skip_frames_in(py::handle folder) { code_cache->add_library(folder); }

void install_host_hooks() {
  code_cache = new CodeCache;
  // Where the package's Python files are, which an editable install keeps apart from this module.
  const py::object file = py::module_::import("workbench").attr("__file__");
  skip_frames_in(py::module_::import("os.path").attr("dirname")(file));
  host::install({
      .unlock = []() -> void* { return PyEval_SaveThread(); },
      .relock = relock,
      .attach = attach,
      .detach = [](int token) { PyGILState_Release(static_cast<PyGILState_STATE>(token)); },
      .check_signals =
          [] {
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          },
      .current_position = current_position,
      .describe = describe_position,
      .caught = caught,
      .can_strike_anywhere = can_strike_anywhere,
      .warn =
          [](const std::string& message) {
            py::module_::import("workbench._tensor.device_scope").attr("warn")(message);
          },
  });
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
