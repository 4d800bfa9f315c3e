// A trace and its optimised form, ready to be called.
#pragma once

#include "graph/trace.h"

namespace wb {

class Program {
 public:
  Program(Trace traced, Trace optimized);

  // Runs the optimised form, unless a tape or a recording is open: those see the ops as written.
  Tensors run(TensorSpan inputs) const;

  const Trace traced, optimized;

 private:
  const bool is_on_host_;
};

}  // namespace wb
