// The parts of the module, one per file.
#pragma once

#include "core/op.h"
#include "python/boundary.h"

namespace wb::python {

void bind_host(py::module_& module);
void bind_dtypes(py::module_& module);
void bind_runtime(py::module_& module);
void bind_placement(py::module_& module);
void bind_custom_device(py::module_& module);
void bind_remote_device(py::module_& module);
void bind_tensor(py::module_& module);
void bind_conversion(py::module_& module);
void bind_ops(py::module_& module);
void bind_recording(py::module_& module);
void bind_builder(py::module_& module);
void bind_foreign_memory(py::module_& module);
void bind_tape(py::module_& module);
void bind_accumulator(py::module_& module);
void bind_probe(py::module_& module);
void bind_blocks(py::module_& module);
void bind_user_ops(py::module_& module);
void bind_traces(py::module_& module);
void bind_tracing(py::module_& module);
void bind_signature(py::module_& module);
void bind_metrics(py::module_& module);
void bind_events(py::module_& module);
void bind_dlpack(py::module_& module);
void bind_reading(py::module_& module);

// The Python callable of an op, once `bind_ops` has run.
py::object op_object(const Op& op);

}  // namespace wb::python
