// What a node holds when it stands for more than one op: a fused chain, a branch or a loop.
#pragma once

#include <vector>

#include "core/tensor.h"

namespace wb {

class Routine {
 public:
  struct Result {
    TensorType type;
    Device* device;
  };

  virtual ~Routine() = default;
  virtual Tensors run(TensorSpan inputs) const = 0;

  std::vector<Result> results;
  bool has_effects = false;  // Whether it must run even if nothing uses its results.
};

}  // namespace wb
