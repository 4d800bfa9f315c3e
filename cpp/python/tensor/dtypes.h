// Python's dtype objects, one per row of the table.
#pragma once

#include <optional>

#include "core/dtype.h"
#include "python/boundary.h"

namespace wb::python {

py::object dtype_object(DType dtype);

// Ours, a NumPy dtype or type, a name, or one of Python's number types.
DType parse_dtype(py::handle object);

py::object numpy_dtype(DType dtype);

// Empty for a NumPy dtype that we lack.
std::optional<DType> from_numpy_dtype(py::handle numpy_dtype);

}  // namespace wb::python
