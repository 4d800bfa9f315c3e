#include "python/bindings.h"

PYBIND11_MODULE(_core, module) {
  using namespace wb::python;
  module.doc() = "The native runtime. Private: use the names in `workbench`.";
  translate_errors();
  bind_host(module);
  bind_dtypes(module);
  bind_runtime(module);
  bind_placement(module);
  bind_custom_device(module);
  bind_remote_device(module);
  bind_tensor(module);
  bind_conversion(module);
  bind_ops(module);
  bind_recording(module);
  bind_builder(module);
  bind_foreign_memory(module);
  bind_tape(module);
  bind_accumulator(module);
  bind_probe(module);
  bind_blocks(module);
  bind_user_ops(module);
  bind_traces(module);
  bind_tracing(module);
  bind_signature(module);
  bind_metrics(module);
  bind_events(module);
  bind_dlpack(module);
  bind_reading(module);
}
