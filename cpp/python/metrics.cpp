// Metrics. `workbench.metrics` checks names, labels and amounts before they arrive here.
#include "core/metrics.h"

#include <pybind11/stl.h>

#include "devices/meter.h"
#include "python/bindings.h"

namespace wb::python {

void bind_metrics(py::module_& module) {
  using metrics::Definition, metrics::Metric, metrics::Series;
  constexpr auto within_metric = py::return_value_policy::reference_internal;

  py::class_<Series>(module, "Series")
      .def("add", &Series::add)
      .def("set", &Series::set)
      .def("observe", [](Series& self, double value) { self.observe(value); })
      .def("read", [](const Series& self) { return std::pair(self.value(), self.counts()); });

  py::class_<Metric, std::shared_ptr<Metric>>(module, "Metric")
      .def_property_readonly(
          "definition",
          [](const Metric& self) {
            const auto& [kind, name, description, labels, bounds] = self.definition;
            return py::make_tuple(static_cast<int>(kind), name, description, labels, bounds);
          })
      .def("series", &Metric::series, within_metric)
      .def("read", [](const Metric& self) {
        py::list rows;
        for (const auto& [values, series] : self.all_series()) {
          rows.append(py::make_tuple(values, series->value(), series->counts()));
        }
        return rows;
      });

  module.def("define_metric", [](int kind, std::string name, std::string description,
                                 metrics::Labels labels, std::vector<double> bounds) {
    return metrics::define({static_cast<Definition::Kind>(kind), std::move(name),
                            std::move(description), std::move(labels), std::move(bounds)});
  });
  module.def("find_metric", metrics::find);
  module.def("remove_metric", metrics::remove);
  module.def("all_metrics", metrics::all);
  module.def("refresh_metrics", meter::refresh);
}

}  // namespace wb::python
