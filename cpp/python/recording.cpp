// A recording's nodes and values as plain tuples, made one at a time: a graph can hold a million.
// workbench/_recording.py gives the fields their names.
#include "python/recording.h"

#include <pybind11/stl.h>

#include "devices/device.h"
#include "dispatch/recorder.h"
#include "python/arguments.h"
#include "python/bindings.h"
#include "python/handle.h"

namespace wb::python {
namespace {

py::object index_or_none(int32_t index) { return index == kNoIndex ? py::none() : py::cast(index); }

py::tuple indices(std::span<const ValueIndex> values) {
  py::tuple tuple(values.size());
  for (size_t i = 0; i < values.size(); ++i) tuple[i] = values[i];
  return tuple;
}

template <class Map>
py::object text_or_none(const Map& texts, typename Map::key_type key) {
  const auto found = texts.find(key);
  return found == texts.end() ? py::none() : py::cast(found->second);
}

// These work on copies: making Python objects can run other threads, which may grow the graph.
py::tuple node_at(const Recording& recording, size_t index) {
  const Node node = recording.graph.nodes.at(index);
  py::list scopes;
  for (const Scope* scope = node.scope.get(); scope; scope = scope->parent.get()) {
    scopes.insert(0, py::make_tuple(scope->id, scope->name, to_python(scope->position)));
  }
  return py::make_tuple(to_python(node.position), scopes, node.op->name,
                        by_name(*node.op, node.attrs), indices(node.inputs), indices(node.outputs),
                        node.phase == Phase::forward ? "forward" : "backward",
                        index_or_none(node.forward), node.for_tangent, node.device->name(),
                        node.start_ns * 1e-9, node.duration_ns * 1e-9,
                        text_or_none(recording.failures, index));
}

py::tuple value_at(const Recording& recording, ValueIndex index) {
  const ValueInfo value = recording.graph.values.at(index);
  return py::make_tuple(
      to_python(value.type.shape), info(value.type.dtype).name, value.device->name(),
      value.name ? py::cast(*value.name) : text_or_none(recording.names, value.id),
      index_or_none(value.producer), kRoleNames[static_cast<size_t>(value.role)],
      recording.has(Part::gradient, index), recording.has(Part::tangent, index),
      value.scope ? py::cast(value.scope) : py::none());
}

py::tuple escape_at(const Recording& recording, size_t index) {
  const Escape escape = recording.escapes.at(index);
  return py::make_tuple(to_python(escape.position), escape.value, escape.how);
}

// Under an id of its own, so that nothing done with it reaches a tape.
py::object kept_at(const Recording& recording, Part part, ValueIndex index) {
  const Tensor tensor = recording.kept(part, checked_value(recording, index));
  return wrap(tensor ? tensor.alias() : tensor);
}

py::object figures_at(const Recording& recording, Part part, ValueIndex index) {
  const std::optional<Figures> found = recording.figures(part, checked_value(recording, index));
  if (!found) return py::none();
  const auto& [min, max, mean, std, nans, infs, zeros, first] = *found;
  return py::make_tuple(min, max, mean, std, nans, infs, zeros, first);
}

// The first name that a value is seen under stays.
void learn_names(Recording& recording, const py::dict& variables) {
  for (const auto [name, object] : variables) {
    const Handle* handle = handle_of(object);
    if (!handle || !PyUnicode_Check(name.ptr())) continue;
    if (auto text = name.cast<std::string>(); !text.starts_with('_')) {
      recording.names.try_emplace(handle->id(), std::move(text));
    }
  }
}

py::set storages(const Recording& recording) {
  std::vector<uintptr_t> addresses;
  for (Part part : {Part::value, Part::gradient, Part::tangent}) {
    for (ValueIndex i = 0; i < std::ssize(recording.graph.values); ++i) {
      if (const Tensor x = recording.kept(part, i))
        addresses.push_back(reinterpret_cast<uintptr_t>(&x.payload()));
    }
  }
  return py::set(py::cast(addresses));
}

void report_failure(const std::string& name, const py::tuple& arguments,
                    const std::string& message) {
  if (!context.top) return;
  Tensors inputs;
  for (py::handle argument : arguments) {
    if (const Handle* handle = handle_of(argument)) inputs.push_back(handle->read());
  }
  context.tell(&Handler::hear_failure, Call{stand_in(name, {}), inputs, {}}, message);
}

}  // namespace

py::tuple to_python(const host::SourcePosition& position) {
  return py::make_tuple(held(position.code), position.offset);
}

ValueIndex checked_value(const Recording& recording, int64_t index) {
  if (index < 0 || index >= std::ssize(recording.graph.values)) {
    fail(ErrorKind::index, "the recording has no value ", index);
  }
  return static_cast<ValueIndex>(index);
}

void bind_recording(py::module_& module) {
  py::enum_<Part>(module, "Part")
      .value("value", Part::value)
      .value("gradient", Part::gradient)
      .value("tangent", Part::tangent);

  py::class_<Recording, std::shared_ptr<Recording>>(module, "Recording")
      .def_readonly("budget", &Recording::budget)
      .def_readonly("dropped_nodes", &Recording::dropped_nodes)
      .def("nbytes", &Recording::bytes)
      .def("node_count", [](const Recording& self) { return self.graph.nodes.size(); })
      .def("value_count", [](const Recording& self) { return self.graph.values.size(); })
      .def("escape_count", [](const Recording& self) { return self.escapes.size(); })
      .def("node_at", node_at)
      .def("value_at", value_at)
      .def("escape_at", escape_at)
      .def("op_at",
           [](const Recording& self, size_t index) -> py::object {
             const Op& op = *self.graph.nodes.at(index).op;
             return op.infer ? op_object(op) : py::none();
           })
      .def("kept", kept_at)
      .def("figures", figures_at)
      .def("columns", columns_of)
      .def("sizes", sizes_of)
      .def("learn_names", learn_names)
      .def("storages", storages);

  using Shared = std::shared_ptr<Recorder>;
  py::class_<Recorder, Shared>(module, "Recorder")
      .def(py::init<int64_t>())
      .def("enter", [](Shared self) { blaming("record", [&] { context.push_beneath(self); }); })
      .def("exit", [](Recorder& self) { blaming("record", [&] { context.remove(self); }); })
      .def("recording", [](const Recorder& self) { return self.recording(); });

  module.attr("DEFAULT_BUDGET") = Recording::kDefaultBudget;
  module.def("open_scope",
             [](std::string name) { current_scope() = nested_scope(std::move(name)); });
  module.def("close_scope", [] {
    if (auto& scope = current_scope()) scope = std::shared_ptr(scope->parent);
  });
  module.def("report_failure", report_failure);
  module.def("inspection_bytes", Recording::total_bytes);
}

}  // namespace wb::python
