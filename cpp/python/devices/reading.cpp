// Reading a large tensor on its GPU, for workbench/_analysis/tensor/in_place.py.
#include "devices/gpu/kernels/reading.h"

#include <pybind11/stl.h>

#include "devices/pending.h"
#include "python/bindings.h"
#include "python/tensor/conversion.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

Tensor elements_on_gpu(py::handle object) {
  gpu::check_process();
  const Tensor x = ready(expect_handle(object, "x").peek());
  if (!dynamic_cast<gpu::Buffer*>(&x.payload()) || x.count() == 0) {
    fail(ErrorKind::value, "this tensor has no elements on a GPU");
  }
  return x;
}

}  // namespace

void bind_reading(py::module_& module) {
  module.def("is_read_on_gpu", [](py::handle x) {
    return gpu::is_read_in_place(ready(expect_handle(x, "x").peek()));
  });
  module.def("extremes_on_gpu", [](py::handle x, const std::vector<int64_t>& step, double centre) {
    return wrap(gpu::extremes(elements_on_gpu(x), step, centre));
  });
  module.def("histogram_on_gpu", [](py::handle x, const std::vector<double>& edges) {
    return wrap(gpu::histogram(elements_on_gpu(x), edges));
  });
  module.def("find_on_gpu", [](py::handle object, py::handle sought, int64_t start) {
    const Tensor x = elements_on_gpu(object);
    return gpu::find(x, from_number(sought, gpu::measured_in(x.dtype())), start);
  });
}

}  // namespace wb::python
