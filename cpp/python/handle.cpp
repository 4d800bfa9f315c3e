#include "python/handle.h"

#include "dispatch/apply.h"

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

}  // namespace wb::python
