// Python's dtype objects, one per row of the table.
#pragma once

#include <optional>

#include "core/dtype.h"
#include "python/boundary.h"

namespace wb::python {

py::object dtype_object(DType dtype);

// Ours, a NumPy dtype or type, a name, or Python's bool, int or float.
DType parse_dtype(py::handle object);

// Empty for a NumPy dtype that we lack.
std::optional<DType> from_numpy_dtype(py::handle numpy_dtype);

}  // namespace wb::python
