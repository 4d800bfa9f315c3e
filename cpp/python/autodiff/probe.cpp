// What workbench/_autodiff needs in order to notice a derivative that would not be whole.
#include "dispatch/probe.h"

#include "python/bindings.h"
#include "python/recording/recording.h"
#include "python/tensor/handle.h"

namespace wb::python {

void bind_probe(py::module_& module) {
  using Shared = std::shared_ptr<Probe>;
  py::class_<Probe, Shared>(module, "Probe")
      .def(py::init())
      .def("__enter__", [](Shared self) { return context.push(self), self; })
      .def("__exit__", [](Probe& self, const py::args&) { context.remove(self); })
      .def("origins", [](const Probe& self,
                         py::handle results) { return wrap_all(self.origins(read_all(results))); })
      .def("is_from_outside",
           [](const Probe& self, py::handle x) {
             return self.is_from_outside(expect_handle(x, "x").id());
           })
      .def("is_made_after_escape",
           [](const Probe& self, py::handle x) {
             return self.is_made_after_escape(expect_handle(x, "x").id());
           })
      .def_property_readonly("escape_position",
                             [](const Probe& self) { return to_python(self.escape_position); })
      .def_property_readonly("escaped", [](const Probe& self) { return wrap_all(self.escaped); })
      .def_property_readonly("trainable",
                             [](const Probe& self) { return wrap_all(self.trainable); });

  module.def("is_observed", [] { return context.top != nullptr; });
  module.def("is_differentiated",
             [](py::handle x) { return handle_of(x) && handle_of(x)->is_differentiated(); });
}

}  // namespace wb::python
