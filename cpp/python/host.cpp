// What the runtime needs of its host, from CPython.
#include "core/host.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/clock.h"
#include "python/bindings.h"

namespace wb::host {
namespace {

namespace py = pybind11;

// Taking the lock back can cost a scheduler interval, so an unlocked kernel does it rarely.
constexpr int64_t kPollIntervalNs = 100'000'000;

struct ThreadState {
  PyThreadState* token = nullptr;  // Set while this thread has given up the lock.
  bool detached = false;           // Set while a thread of the runtime's own is without it.
  int indivisible = 0;
  int64_t last_poll_ns = 0;
};
constinit thread_local ThreadState state;

// At exit, Python ends a daemon thread that asks for the GIL by unwinding its stack, which would
// abort the process from inside a destructor. Such a thread waits for the end instead.
auto unless_exiting(const auto& take_lock) {
  try {
    return take_lock();
  } catch (...) {
    for (;;) pause();
  }
}

void unlock() {
  state.last_poll_ns = now_ns();
  state.token = PyEval_SaveThread();
}

void relock() {
  if (state.token)
    unless_exiting([] { PyEval_RestoreThread(std::exchange(state.token, nullptr)); });
}

void check_signals() {
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

// Remembers recent code objects, so that most ops cost no string comparison and no allocation.
class CodeCache {
 public:
  struct Entry {
    Object code;
    bool is_library = false;
  };

  const Entry& look_up(PyCodeObject* code) {
    Entry& entry = entries_[reinterpret_cast<uintptr_t>(code) / 16 % entries_.size()];
    if (entry.code.get() != code) {
      const bool is_library = std::ranges::any_of(folders_, [&](const py::object& folder) {
        return PyUnicode_Tailmatch(code->co_filename, folder.ptr(), 0, PY_SSIZE_T_MAX, -1) == 1;
      });
      entry = {python::hold(reinterpret_cast<PyObject*>(code)), is_library};
    }
    return entry;
  }

  // Takes the code under a folder for a library's, so that source positions name its callers.
  void add_library(py::handle folder) {
    folders_.push_back(py::str(py::module_::import("os.path").attr("join")(folder, "")));
    entries_.fill({});
  }

 private:
  std::vector<py::object> folders_;
  std::array<Entry, 61> entries_;
};

auto& code_cache = *new CodeCache;

}  // namespace

constinit thread_local const SourcePosition* pinned_position = nullptr;

// The innermost frame that is the user's own.
SourcePosition current_position() {
  if (pinned_position) return *pinned_position;
  auto frame = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (frame) {
    auto* raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    PyCodeObject* code = PyFrame_GetCode(raw);
    Py_DECREF(code);  // The frame keeps it alive.
    if (const auto& entry = code_cache.look_up(code); !entry.is_library) {
      return {entry.code, PyFrame_GetLasti(raw)};
    }
    frame = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetBack(raw)));
  }
  return {};
}

std::string describe(const SourcePosition& position) {
  try {
    return py::str(py::module_::import("workbench._base.sites")
                       .attr("describe")(python::held(position.code), position.offset));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return "an unknown line";  // This is called while reporting another error.
  }
}

void warn(const std::string& message) {
  py::module_::import("workbench._tensor.device_scope").attr("warn")(message);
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
  python::raise_current_exception();
  const py::error_already_set raised;
  const py::object& value = raised.value();
  if (raised.trace()) PyException_SetTraceback(value.ptr(), raised.trace().ptr());
  // It fails only for an exception whose notes have been tampered with, which then goes without.
  const py::str sentence("It was raised " + note + ".");
  Py_XDECREF(PyObject_CallMethod(value.ptr(), "add_note", "O", sentence.ptr()));
  PyErr_Clear();
  Error carrier(ErrorKind::runtime, raised.what());
  carrier.original = python::hold(py::make_tuple(value, value.attr("__traceback__")));
  return carrier;
}

bool can_strike_anywhere(const std::exception& error) {
  if (const auto* ours = dynamic_cast<const Error*>(&error))
    return ours->kind() == ErrorKind::memory;
  const auto* raised = dynamic_cast<const py::error_already_set*>(&error);
  return !raised || !raised->matches(PyExc_Exception) || raised->matches(PyExc_MemoryError);
}

void poll() {
  if (state.indivisible > 0 || state.detached) return;
  if (!state.token) return check_signals();
  if (now_ns() - state.last_poll_ns < kPollIntervalNs) return;
  relock();
  check_signals();  // If this throws, the stack unwinds with the lock held.
  unlock();
}

Unlocked::Unlocked() : owner_(!state.token && !state.detached && state.indivisible == 0) {
  if (owner_) unlock();
}

Unlocked::~Unlocked() {
  if (owner_) relock();
}

void start_without_lock() { state.detached = true; }

Locked::Locked() : owner_(std::exchange(state.detached, false)) {
  if (owner_) token_ = unless_exiting(PyGILState_Ensure);
}

Locked::~Locked() {
  if (!owner_) return;
  PyGILState_Release(static_cast<PyGILState_STATE>(token_));
  state.detached = true;
}

Indivisible::Indivisible() { ++state.indivisible; }
Indivisible::~Indivisible() { --state.indivisible; }

}  // namespace wb::host

void wb::python::bind_host(py::module_& module) {
  // Where the package's Python files are, which an editable install keeps apart from this module.
  const py::object file = py::module_::import("workbench").attr("__file__");
  host::code_cache.add_library(py::module_::import("os.path").attr("dirname")(file));
  module.def("skip_frames_in", [](py::handle folder) { host::code_cache.add_library(folder); });
}
