// How a kind of device finds its kernel for an op.
#pragma once

#include <vector>

#include "core/op.h"

namespace wb {

template <class Kernel>
class KernelTable {
 public:
  // Each file of kernels defines one. `add` waits until a table is made, when every op is defined.
  struct Part {
    explicit Part(void (*add)(KernelTable&)) { parts().push_back(add); }
  };

  KernelTable() {
    for (auto add : parts()) add(*this);
  }

  Kernel& operator[](std::string_view op) { return kernels_[find_op(op).index]; }
  const Kernel& of(const Op& op) const { return kernels_[op.index]; }

 private:
  static auto& parts() {
    static std::vector<void (*)(KernelTable&)> all;
    return all;
  }

  std::vector<Kernel> kernels_ = std::vector<Kernel>(op_table().size());
};

}  // namespace wb
