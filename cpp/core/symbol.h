// The payload of a value while a function is being traced: it has a type, but no elements yet.
#pragma once

#include "core/tensor.h"

namespace wb {

class Symbol : public Payload {
 public:
  Symbol() { symbolic = true; }

  int64_t nbytes() const override { return 0; }
  // The elements, if they will be the same at every call, and otherwise an error that says so.
  virtual Tensor evaluate() const = 0;
};

}  // namespace wb
