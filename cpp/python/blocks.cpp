// `with` blocks and finalizers that the stop button cannot cut short. Python delivers an interrupt
// between any two of its own calls, even before the first line of an `__exit__`, but never inside
// C.
#include <pybind11/stl.h>

#include <optional>

#include "dispatch/transaction.h"
#include "python/bindings.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

bool is_interrupt(const py::error_already_set& error) {
  return error.matches(PyExc_KeyboardInterrupt);
}

// Starts `work` again if it is interrupted, and raises that interrupt once it is through. Whoever
// keeps pressing the button means it, and gets out.
py::object despite_interrupts(const auto& work) {
  constexpr int kAttempts = 4;
  std::optional<py::error_already_set> interrupt;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      py::object result = work();
      if (!interrupt) return result;
      break;
    } catch (const py::error_already_set& error) {
      if (!is_interrupt(error)) throw;
      interrupt = error;
    }
  }
  throw *interrupt;
}

// Null if the block has no such hook.
py::object hook_of(py::handle block, py::handle name) {
  py::object hook = block.attr(name);
  return hook.is_none() ? py::object() : hook;
}

py::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

void close(py::handle block) {
  static const py::handle name = interned("_close");
  if (const py::object hook = hook_of(block, name)) hook();
}

py::object exited(py::handle block, py::handle error) {
  static const py::handle name = interned("_exited");
  const py::object hook = hook_of(block, name);
  return hook ? despite_interrupts([&] { return hook(error); }) : py::none();
}

py::object enter_block(py::object block) {
  static const py::handle open = interned("_open"), entered = interned("_entered");
  if (const py::object hook = hook_of(block, open)) hook();
  try {
    const py::object hook = hook_of(block, entered);
    return hook ? hook() : block;
  } catch (const py::error_already_set& error) {
    close(block);
    if (is_interrupt(error)) exited(block, error.value());
    throw;
  }
}

py::object exit_block(py::handle block, const py::args& exception) {
  close(block);
  return exited(block, exception.size() > 1 ? exception[1] : py::object(py::none()));
}

// Python drops what a `__del__` raises, so an interrupt is sent again for the code after it.
py::object finalizer(py::function work) {
  const auto finalize = [work](py::handle self) {
    try {
      despite_interrupts([&] { return work(self); });
    } catch (const py::error_already_set& error) {
      if (!is_interrupt(error)) throw;
      PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), PyExc_KeyboardInterrupt);
    }
  };
  return owned(PyInstanceMethod_New(py::cpp_function(finalize).ptr()));
}

// The first among nested lists, tuples and dicts, or null.
const Handle* first_tensor(py::handle result, int depth = 0) {
  constexpr int kMaxDepth = 8;
  if (const Handle* handle = handle_of(result)) return handle;
  const bool is_dict = PyDict_Check(result.ptr());
  if (depth == kMaxDepth || !(is_dict || is_sequence(result))) return nullptr;
  for (py::handle item : frozen(is_dict ? owned(PyDict_Values(result.ptr())) : result)) {
    if (const Handle* found = first_tensor(item, depth + 1)) return found;
  }
  return nullptr;
}

py::object call_module(std::string label, py::handle forward, const py::tuple& args,
                       const py::dict& named, const std::string& path) {
  const Override inside(current_scope(), nested_scope(std::move(label), path));
  PyObject* result = PyObject_Call(forward.ptr(), args.ptr(), named.ptr());
  const Handle* first = result && context.top ? first_tensor(result) : nullptr;
  context.tell(&Handler::on_module_result, path, first ? first->id() : kNoValue);
  return owned(result);
}

// Outermost first, for an adapter whose ops belong inside them.
py::list open_scopes() {
  py::list found;
  for (const Scope* scope = current_scope().get(); scope; scope = scope->parent.get()) {
    found.insert(0, py::make_tuple(scope->id, scope->name, held(scope->position.code),
                                   scope->position.offset, scope->path));
  }
  return found;
}

class TransactionBlock {
 public:
  explicit TransactionBlock(const py::iterable& handles) {
    for (py::handle handle : handles) {
      owners_.push_back(expect_variable(handle, "what a transaction changes").shared_from_this());
      variables_.push_back(owners_.back().get());
    }
  }

  // A trace changes nothing yet, and runs in a transaction of its own.
  void enter() {
    if (!context.staging) transaction_ = std::make_unique<Transaction>(variables_);
  }

  void exit(py::handle, py::handle error, py::handle) {
    const std::unique_ptr<Transaction> ending = std::move(transaction_);
    if (ending && error.is_none()) ending->commit();
  }

 private:
  std::vector<std::shared_ptr<Variable>> owners_;
  std::vector<Variable*> variables_;
  std::unique_ptr<Transaction> transaction_;
};

}  // namespace

void bind_blocks(py::module_& module) {
  module.attr("enter_block") = owned(PyInstanceMethod_New(py::cpp_function(enter_block).ptr()));
  module.attr("exit_block") = owned(PyInstanceMethod_New(py::cpp_function(exit_block).ptr()));
  module.def("finalizer", finalizer);

  py::class_<TransactionBlock>(module, "Transaction")
      .def(py::init<const py::iterable&>())
      .def("__enter__", &TransactionBlock::enter)
      .def("__exit__", &TransactionBlock::exit);

  module.def(
      "open_scope",
      [](std::string name, bool is_update) {
        current_scope() = nested_scope(std::move(name), {}, is_update);
      },
      py::arg("name"), py::arg("is_update") = false);
  module.def("close_scope", [] {
    if (auto& scope = current_scope()) scope = std::shared_ptr(scope->parent);
  });
  // Scopes that the function leaves open end with it. Without a name it gets none of its own.
  module.def("call_in_scope", [](py::handle name, py::handle function, const py::tuple& args,
                                 const py::dict& named) {
    const Override inside(
        current_scope(), name.is_none() ? current_scope() : nested_scope(name.cast<std::string>()));
    return owned(PyObject_Call(function.ptr(), args.ptr(), named.ptr()));
  });
  module.def("call_module", call_module);
  module.def("open_scopes", open_scopes);
}

}  // namespace wb::python
