// Threads, memory and the instruction set.
#include <pybind11/stl.h>

#include "core/allocator.h"
#include "core/machine.h"
#include "core/parallel.h"
#include "devices/cpu/blas.h"
#include "devices/cpu/instruction_set.h"
#include "python/bindings.h"
#include "python/tensor/arguments.h"

namespace wb::python {

void bind_runtime(py::module_& module) {
  using namespace py::literals;

  module.def("thread_count", thread_count);
  module.def("set_thread_count", [](py::handle count) {
    blaming("set_num_threads", [&] { set_thread_count(parse_count(count)); });
  });
  module.def("within_cgroup", [](int cpus, int64_t memory_bytes, const std::string& root) {
    const Allowance granted = within_cgroup({cpus, memory_bytes}, root);
    return std::pair(granted.cpus, granted.memory_bytes);
  });
  module.def("memory_usage", [] {
    const auto [live, cached, limit] = allocator::usage();
    return py::dict("live"_a = live, "cached"_a = cached, "cache_limit"_a = limit);
  });

  module.def("instruction_sets", cpu::instruction_sets);
  module.def("instruction_set", cpu::instruction_set);
  module.def("use_instruction_set", cpu::use_instruction_set);
  module.def("blas_description", [] { return cpu::blas().description; });
  module.attr("compiler") = WB_COMPILER;
  module.attr("version") = WB_VERSION;
}

}  // namespace wb::python
