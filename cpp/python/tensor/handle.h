// The Python `Tensor`. It is a plain CPython type: going through py::class_ would cost several
// times what adding two small tensors does.
#pragma once

#include "core/op.h"
#include "dispatch/variable.h"
#include "python/boundary.h"

namespace wb::python {

class Handle {
 public:
  explicit Handle(Tensor tensor) : tensor_(std::move(tensor)), birth_(tensor_.id()) {}
  explicit Handle(std::shared_ptr<Variable> variable)
      : variable_(std::move(variable)), birth_(variable_->id) {}

  Tensor read() const { return variable_ ? variable_->read() : tensor_; }
  const Tensor& peek() const { return variable_ ? variable_->peek() : tensor_; }
  Variable* variable() const { return variable_.get(); }

  // What a tape knows it by now, and what tells the handle apart through all its updates.
  ValueId id() const { return variable_ ? variable_->id : tensor_.id(); }
  ValueId birth() const { return birth_; }

  // Whether converting it behind the user's back would lose a derivative.
  bool is_differentiated() const;

  void update(const Op& op, TensorSpan others, AttrSpan attrs = {});

  // Points it at another value of its type, as an update does.
  void rebind(Tensor value);

  // Takes the result of a queued op in place of what stood for it.
  void wait();

  // Marks the value as open to another library's writes, first moving it to storage of its own if
  // those would show elsewhere. It keeps its id.
  const Tensor& expose(bool can_be_written);

  // The rows that iteration yields refuse updates, which would not reach the tensor.
  void mark_as_loop_item() { is_loop_item_ = true; }

 private:
  void check_updatable() const;
  // `same` has the id and the elements of the present value.
  void relocate(Tensor same);

  Tensor tensor_;
  std::shared_ptr<Variable> variable_;
  ValueId birth_;
  bool is_loop_item_ = false;
};

struct TensorObject {
  PyObject base;
  PyObject* weak_references;  // Python is told that it follows the base.
  Handle handle;
};

extern PyTypeObject* tensor_type;

inline Handle* handle_of(py::handle object) {
  if (!PyObject_TypeCheck(object.ptr(), tensor_type)) return nullptr;
  return &reinterpret_cast<TensorObject*>(object.ptr())->handle;
}

// Refuses anything else, calling it `what`.
Handle& expect_handle(py::handle object, const char* what);
Variable& expect_variable(py::handle object, const char* what = "self");

template <class... Args>
py::object new_handle(PyTypeObject* type, Args&&... args) {
  py::object object = owned(type->tp_alloc(type, 0));
  new (&reinterpret_cast<TensorObject*>(object.ptr())->handle) Handle(std::forward<Args>(args)...);
  return object;
}

// None for a null tensor.
inline py::object wrap(Tensor tensor) {
  return tensor ? new_handle(tensor_type, std::move(tensor)) : py::none();
}

inline py::list wrap_all(TensorSpan tensors) {
  py::list list(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) list[i] = wrap(tensors[i]);
  return list;
}

// None gives a null tensor.
Tensors read_all(py::handle objects);

}  // namespace wb::python
