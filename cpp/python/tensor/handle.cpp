#include "python/tensor/handle.h"

#include "devices/pending.h"
#include "dispatch/apply.h"
#include "dispatch/differentiator.h"
#include "ops/ops.h"

namespace wb::python {

PyTypeObject* tensor_type;

Handle& expect_handle(py::handle object, const char* what) {
  Handle* handle = handle_of(object);
  if (!handle) fail(ErrorKind::type, what, " must be a tensor, not ", type_name(object));
  return *handle;
}

Variable& expect_variable(py::handle object, const char* what) {
  Variable* variable = expect_handle(object, what).variable();
  if (!variable) fail(ErrorKind::type, "this tensor is not a Variable");
  return *variable;
}

Tensors read_all(py::handle objects) {
  return mapped<Tensors>(objects, [](py::handle object) {
    return object.is_none() ? Tensor() : expect_handle(object, "a result").read();
  });
}

bool Handle::is_differentiated() const {
  if (context.top && context.differentiates(read().id())) return true;
  if (!is_inexact(peek().dtype()) || !Differentiator::any_elsewhere()) return false;
  if (variable_) return Differentiator::any_watches_elsewhere(*variable_);
  return Differentiator::any_differentiates(tensor_.id(), Differentiator::Threads::others);
}

void Handle::check_updatable() const {
  if (is_loop_item_) {
    fail(ErrorKind::type, "this write would be lost: a row from iterating over a tensor does not ",
         "write back to it. Write x[i] += 1 to change x, or row = row + 1 for a new row");
  }
  if (context.staging && !variable_ && birth_ < context.staging->began) {
    fail(ErrorKind::type, "this write would happen only once: the tensor comes from outside the ",
         "traced function or body. Make it a Variable, or return the new value");
  }
}

void Handle::update(const Op& op, TensorSpan others, AttrSpan attrs) {
  check_updatable();
  variable_ ? variable_->update(op, others, attrs) : wb::update(tensor_, op, others, attrs);
}

void Handle::rebind(Tensor value) {
  check_updatable();
  variable_ ? variable_->assign(value) : void(tensor_ = std::move(value));
}

void Handle::relocate(Tensor same) {
  variable_ ? variable_->relocate(std::move(same)) : void(tensor_ = std::move(same));
}

void Handle::wait() {
  // Again if another thread updated it during the wait.
  while (peek().payload().stands_in()) {
    if (Tensor done = ready(peek()); done.id() == peek().id()) relocate(std::move(done));
  }
}

const Tensor& Handle::expose(bool can_be_written) {
  const Tensor& x = peek();
  const bool shared = x.value().use_count() > 1 || x.value()->payload.use_count() > 1;
  // PyTorch takes no negative stride and ignores the read-only flag, and a zero stride would turn
  // one write into many.
  bool unfit = !can_be_written;
  for (int axis = 0; axis < x.rank(); ++axis) {
    unfit |= x.strides()[axis] < 0 || (x.strides()[axis] == 0 && x.shape()[axis] > 1);
  }
  if (unfit || (shared && !x.payload().exposed)) {
    relocate(execute({ops::copy, Tensors{x}, {}})[0].standing_for(x));
  }
  peek().payload().exposed = true;
  return peek();
}

}  // namespace wb::python
