// A recording's nodes and values as plain tuples, made one at a time: a graph can hold a million.
// workbench/_recording.py gives the fields their names.
#include "dispatch/recording.h"

#include "devices/device.h"
#include "dispatch/handler.h"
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

// These work on copies: making Python objects can run other threads, which may grow the graph.
py::tuple node_at(const Recording& recording, size_t index) {
  const Node node = recording.graph.nodes.at(index);
  const py::dict attrs = by_name(*node.op, node.attrs);
  py::list scopes;
  for (const Scope* scope = node.scope.get(); scope; scope = scope->parent.get()) {
    scopes.insert(0, py::make_tuple(scope->id, scope->name));
  }
  return py::make_tuple(held(node.position.code), node.position.offset, scopes, node.op->name,
                        attrs, indices(node.inputs), indices(node.outputs),
                        node.phase == Phase::forward ? "forward" : "backward",
                        index_or_none(node.forward), node.device->name(), node.start_ns * 1e-9,
                        node.duration_ns * 1e-9);
}

py::tuple value_at(const Recording& recording, size_t index) {
  constexpr const char* kRoles[] = {"constant", "variable", "watched", "computed", "detached"};
  const ValueInfo value = recording.graph.values.at(index);
  return py::make_tuple(to_python(value.type.shape), info(value.type.dtype).name,
                        value.device->name(), value.name ? py::cast(*value.name) : py::none(),
                        index_or_none(value.producer), kRoles[static_cast<size_t>(value.role)],
                        recording.has_gradient(static_cast<ValueIndex>(index)),
                        value.scope ? py::cast(value.scope) : py::none());
}

py::tuple escape_at(const Recording& recording, size_t index) {
  const Escape escape = recording.escapes.at(index);
  return py::make_tuple(escape.value, escape.how, held(escape.position.code),
                        escape.position.offset);
}

// Under an id of its own, so that nothing done with it reaches a tape.
template <Tensor (Recording::*kept)(ValueIndex) const>
py::object peek_at(const Recording& recording, ValueIndex index) {
  if (index < 0 || index >= std::ssize(recording.graph.values)) {
    fail(ErrorKind::index, "the recording has no value ", index);
  }
  const Tensor tensor = (recording.*kept)(index);
  return wrap(tensor ? tensor.alias() : tensor);
}

}  // namespace

void bind_recording(py::module_& module) {
  py::class_<Recording, std::shared_ptr<Recording>>(module, "Recording")
      .def_readonly("budget", &Recording::budget)
      .def("node_count", [](const Recording& self) { return self.graph.nodes.size(); })
      .def("value_count", [](const Recording& self) { return self.graph.values.size(); })
      .def("escape_count", [](const Recording& self) { return self.escapes.size(); })
      .def("node_at", node_at)
      .def("value_at", value_at)
      .def("escape_at", escape_at)
      .def("value", peek_at<&Recording::value>)
      .def("gradient", peek_at<&Recording::gradient>);
  module.attr("DEFAULT_BUDGET") = Recording::kDefaultBudget;
  module.def("open_scope",
             [](std::string name) { current_scope() = nested_scope(std::move(name)); });
  module.def("close_scope", [] {
    if (auto& scope = current_scope()) scope = std::shared_ptr(scope->parent);
  });
  module.def("inspection_bytes", Recording::total_bytes);
}

}  // namespace wb::python
