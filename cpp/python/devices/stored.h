// What the devices that keep a Python object for each value share.
#pragma once

#include "core/tensor.h"
#include "dispatch/apply.h"
#include "python/boundary.h"

namespace wb::python {

struct Stored : Payload {
  Stored(py::handle object, int64_t size, std::atomic<int64_t>& account)
      : object(hold(object)), size(size), account(account) {
    account += size;
  }
  ~Stored() override { account -= size; }

  int64_t nbytes() const override { return size; }

  const host::Object object;
  const int64_t size;
  std::atomic<int64_t>& account;
};

inline py::object object_in(const Tensor& x) {
  return held(static_cast<const Stored&>(x.payload()).object);
}

// The ops that a device's own methods run are its business, and on no tape.
template <class... Args>
py::object ask(py::handle device, const char* method, Args&&... args) {
  const Unobserved hidden;
  return device.attr(method)(std::forward<Args>(args)...);
}

}  // namespace wb::python
