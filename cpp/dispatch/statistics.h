// What a recording keeps of a tensor whose elements it cannot.
#pragma once

#include <optional>

#include "core/tensor.h"

namespace wb {

// The results of the `summary` op, as plain numbers.
struct Statistics {
  double min, max, mean, std;
  int64_t nans, infs, zeros, first_nonfinite;

  // Over all the components of a packed value, and nothing for a failed one. No handler sees it.
  static std::optional<Statistics> of(const Tensor& tensor);

  // The root mean square: NaN or infinite if any element is.
  double size() const;
};

}  // namespace wb
