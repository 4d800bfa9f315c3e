// The forward accumulator over single handles. workbench/_autodiff adds nesting and the checks.
#include "dispatch/accumulator.h"

#include "python/bindings.h"
#include "python/tensor/handle.h"

namespace wb::python {

void bind_accumulator(py::module_& module) {
  using Shared = std::shared_ptr<Accumulator>;
  py::class_<Accumulator, Shared>(module, "Accumulator")
      .def(py::init())
      .def("enter", [](Shared self) { blaming("ForwardAccumulator", [&] { context.push(self); }); })
      .def("exit",
           [](Accumulator& self) { blaming("ForwardAccumulator", [&] { context.remove(self); }); })
      .def("stand_in",
           [](Accumulator& self, py::handle original, py::handle copy) {
             self.stand_in(expect_handle(original, "x").read(), expect_handle(copy, "x").read());
           })
      .def("watch",
           [](Accumulator& self, py::handle primal, py::handle tangent) {
             const Handle& handle = expect_handle(primal, "a primal");
             const Tensor direction = expect_handle(tangent, "a tangent").read();
             handle.variable() ? self.watch(*handle.variable(), direction)
                               : self.watch(handle.peek(), direction);
           })
      .def("tangent", [](const Accumulator& self, py::handle value) {
        return blaming("jvp",
                       [&] { return wrap(self.tangent(expect_handle(value, "a target").id())); });
      });
}

}  // namespace wb::python
