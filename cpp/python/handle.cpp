#include "python/handle.h"

#include "core/storage.h"
#include "dispatch/apply.h"
#include "ops/ops.h"

namespace wb::python {

PyTypeObject* tensor_type;

Handle& expect_handle(py::handle object, const char* what) {
  Handle* handle = handle_of(object);
  if (!handle) fail(ErrorKind::type, what, " must be a tensor, not ", type_name(object));
  return *handle;
}

void Handle::update(const Op& op, TensorSpan others, AttrSpan attrs) {
  if (is_loop_item_) {
    fail(ErrorKind::type, "this write would be lost: a row from iterating over a tensor does not ",
         "write back to it. Write x[i] += 1 to change x, or row = row + 1 for a new row");
  }
  variable_ ? variable_->update(op, others, attrs) : wb::update(tensor_, op, others, attrs);
}

const Tensor& Handle::expose() {
  const Tensor& x = peek();
  const bool shared = x.value().use_count() > 1 || x.value()->payload.use_count() > 1;
  // PyTorch takes no negative stride and ignores the read-only flag, and a zero stride would turn
  // one write into many.
  bool unfit = static_cast<const Storage&>(x.payload()).read_only;
  for (int axis = 0; axis < x.rank(); ++axis) {
    unfit |= x.strides()[axis] < 0 || (x.strides()[axis] == 0 && x.shape()[axis] > 1);
  }
  if (unfit || (shared && !x.payload().exposed)) {
    Tensor moved = execute({ops::copy, Tensors{x}, {}})[0].standing_for(x);
    variable_ ? variable_->relocate(std::move(moved)) : void(tensor_ = std::move(moved));
  }
  peek().payload().exposed = true;
  return peek();
}

}  // namespace wb::python
