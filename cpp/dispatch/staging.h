// What the tracer must be asked, beyond what every handler hears.
#pragma once

#include "core/op.h"

namespace wb {

class Variable;

class Staging {
 public:
  // Takes the assignment's place: the variable stays as it is until the trace is run.
  virtual void assign(Variable& variable, const Tensor& value) = 0;
  // Calls `body` for the result of a composed op.
  virtual Tensor compose(const Call& call, Tensor (*body)(const Call&)) = 0;
  // Marks the node that makes `x` to survive every pass.
  virtual void keep(const Tensor& x) = 0;
  // Refuses `what` if the trace has left sizes unknown.
  virtual void require_sizes(const char* what) const = 0;

  // A tensor with a smaller id was there before, and cannot be written.
  ValueId began = fresh_id();

 protected:
  ~Staging() = default;
};

}  // namespace wb
