// The parts of the module, one per file.
#pragma once

#include "python/boundary.h"

namespace wb::python {

void bind_dtypes(py::module_& module);
void bind_runtime(py::module_& module);
void bind_tensor(py::module_& module);
void bind_conversion(py::module_& module);
void bind_ops(py::module_& module);
void bind_recording(py::module_& module);
void bind_tape(py::module_& module);

}  // namespace wb::python
