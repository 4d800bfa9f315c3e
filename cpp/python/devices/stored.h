// The payload of a device that keeps a Python object for each value.
#pragma once

#include "core/tensor.h"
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

}  // namespace wb::python
