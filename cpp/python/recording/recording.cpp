// A recording's nodes and values as plain tuples, made one at a time: a graph can hold a million.
// workbench/_recording/rows.py gives the fields their names.
#include "python/recording/recording.h"

#include <pybind11/stl.h>

#include "devices/parallel_device.h"
#include "devices/pending.h"
#include "dispatch/recorder.h"
#include "python/bindings.h"
#include "python/tensor/arguments.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

py::object index_or_none(int32_t index) { return index == kNoIndex ? py::none() : py::cast(index); }

py::tuple indices(std::span<const ValueIndex> values) {
  return tuple_of(values, [](ValueIndex value) { return py::int_(value); });
}

template <class Map>
py::object text_or_none(const Map& texts, typename Map::key_type key) {
  const auto found = texts.find(key);
  return found == texts.end() ? py::none() : py::cast(found->second);
}

// These work on copies: making Python objects can run other threads, which may grow the graph.
py::tuple node_at(Recording& recording, size_t index) {
  recording.settle_times();
  const Node node = recording.graph.nodes.at(index);
  py::list scopes;
  for (const Scope* scope = node.scope.get(); scope; scope = scope->parent.get()) {
    scopes.insert(0,
                  py::make_tuple(scope->id, scope->name, to_python(scope->position), scope->path));
  }
  return py::make_tuple(to_python(node.position), scopes, node.op->name,
                        by_name(*node.op, node.attrs), indices(node.inputs), indices(node.outputs),
                        kPhaseNames[static_cast<size_t>(node.phase)], index_or_none(node.forward),
                        node.for_tangent, node.device->name(), node.start_ns * 1e-9,
                        node.duration_ns * 1e-9, text_or_none(recording.failures, index),
                        node.held_bytes < 0 ? py::none() : py::cast(node.held_bytes));
}

py::tuple value_at(const Recording& recording, ValueIndex index) {
  const ValueInfo value = recording.graph.values.at(index);
  return py::make_tuple(
      to_python(value.type.shape), info(value.type.dtype).name, value.device->name(),
      value.name ? py::cast(*value.name) : text_or_none(recording.names, value.id),
      index_or_none(value.producer), kRoleNames[static_cast<size_t>(value.role)],
      recording.has(Part::gradient, index), recording.has(Part::tangent, index),
      value.scope ? py::cast(value.scope) : py::none(),
      value.is_buffer ? py::cast("buffer") : py::none());
}

py::tuple fields_of(const Escape escape) {
  return py::make_tuple(to_python(escape.position), escape.value, escape.how, escape.nodes_before);
}

py::tuple transfer_at(Recording& recording, size_t index) {
  recording.settle_times();
  const Transfer x = recording.transfers.at(index);
  return py::make_tuple(to_python(x.position), x.source->name(), x.destination->name(), x.nbytes,
                        kReasonNames[static_cast<size_t>(x.reason)], x.start_ns * 1e-9,
                        x.duration_ns * 1e-9, index_or_none(x.value), index_or_none(x.node),
                        text_or_none(recording.names, x.id));
}

py::list requests(const Recording& recording) {
  py::list found;
  for (const Request& request : std::vector(recording.requests)) {
    py::list targets, sources;
    for (const Request::Target& target : request.targets) {
      targets.append(py::make_tuple(index_or_none(target.value), target.outside));
    }
    for (const Request::Source& source : request.sources) {
      sources.append(py::make_tuple(
          index_or_none(source.value), kStandingNames[static_cast<size_t>(source.standing)],
          source.name ? py::cast(*source.name) : text_or_none(recording.names, source.id)));
    }
    found.append(py::make_tuple(to_python(request.position), targets, sources));
  }
  return found;
}

void recompute_if_dropped(Recording& recording, Part part, ValueIndex index) {
  if (recording.has(part, checked_value(recording, index)) && !recording.is_kept(part, index)) {
    recompute(recording);
  }
}

// Under an id of its own, so that nothing done with it reaches a tape. Of a packed value
// there are only its statistics to be had, and of a failed one nothing.
py::object kept_at(Recording& recording, Part part, ValueIndex index) {
  recompute_if_dropped(recording, part, index);
  const Tensor tensor = recording.kept(part, index);
  return tensor && !is_packed(tensor) && !failure_of(tensor) ? wrap(tensor.alias()) : py::none();
}

py::object statistics_at(Recording& recording, Part part, ValueIndex index) {
  recompute_if_dropped(recording, part, index);
  const std::optional<Statistics> found = recording.statistics(part, index);
  return found ? py::object(to_python(*found)) : py::none();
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

// Where each variable is among the values, or kNoIndex if nothing read it.
std::vector<ValueIndex> find_variables(const Recording& recording, const py::list& variables) {
  std::unordered_map<ValueId, ValueIndex> known;
  for (ValueIndex i = 0; i < std::ssize(recording.graph.values); ++i) {
    const ValueInfo& value = recording.graph.values[i];
    if (value.role == ValueInfo::Role::variable) known[value.id] = i;
  }
  return mapped<std::vector<ValueIndex>>(variables, [&](py::handle variable) {
    const auto found = known.find(expect_handle(variable, "a variable").id());
    return found == known.end() ? kNoIndex : found->second;
  });
}

py::set storages(const Recording& recording) {
  std::vector<uintptr_t> addresses;
  for (Part part : {Part::value, Part::gradient, Part::tangent}) {
    for (ValueIndex i = 0; i < std::ssize(recording.graph.values); ++i) {
      if (const Tensor x = recording.in_memory(part, i))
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
  context.tell(&Handler::on_failure, Call{stand_in(name, {}), inputs, {}}, message);
}

}  // namespace

py::tuple to_python(const host::SourcePosition& position) {
  return py::make_tuple(held(position.code), position.offset);
}

py::tuple to_python(const Statistics& x) {
  return py::make_tuple(x.min, x.max, x.mean, x.std, x.nans, x.infs, x.zeros, x.first_nonfinite);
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
      .def_readwrite("modules", &Recording::modules)
      .def_readwrite("dropped_nodes", &Recording::dropped_nodes)
      .def_readonly("has_distant_values", &Recording::has_distant_values)
      .def_readonly("pass_count", &Recording::pass_count)
      .def("is_full", &Recording::is_full)
      .def("room_for", &Recording::room_for)
      .def("nbytes", &Recording::bytes)
      .def("node_count", [](const Recording& self) { return self.graph.nodes.size(); })
      .def("value_count", [](const Recording& self) { return self.graph.values.size(); })
      .def("escape_count", [](const Recording& self) { return self.escapes.size(); })
      .def("transfer_count", [](const Recording& self) { return self.transfers.size(); })
      .def("transfer_at", transfer_at)
      .def("node_at", node_at)
      .def("value_at", value_at)
      .def("escape_at",
           [](const Recording& self, size_t index) { return fields_of(self.escapes.at(index)); })
      // From a copy, as in `node_at`.
      .def("handovers",
           [](const Recording& self) { return tuple_of(std::vector(self.handovers), fields_of); })
      .def("module_results",
           [](const Recording& self) {
             return tuple_of(std::vector(self.module_results), [](const ModuleResult& x) {
               return py::make_tuple(x.path, index_or_none(x.value));
             });
           })
      .def("op_at",
           [](const Recording& self, size_t index) -> py::object {
             const Op& op = *self.graph.nodes.at(index).op;
             return op.infer ? op_object(op) : py::none();
           })
      .def("kept", kept_at)
      .def("is_kept",
           [](Recording& self, Part part, ValueIndex index) {
             recompute_if_dropped(self, part, index);
             return self.is_kept(part, index);
           })
      .def("spilled_bytes", &Recording::spilled_bytes)
      .def("statistics", statistics_at)
      .def("columns", [](Recording& self) { return self.settle_times(), columns_of(self); })
      .def("queued_count",
           [](Recording& self) { return self.settle_times(), self.unsettled_count(); })
      .def("all_statistics", statistics_of)
      .def("requests", requests)
      .def("learn_names", learn_names)
      .def("find_variables", find_variables)
      .def("storages", storages);

  using Shared = std::shared_ptr<Recorder>;
  py::class_<Recorder, Shared>(module, "Recorder")
      .def(py::init<std::optional<int64_t>>())
      .def("enter", [](Shared self) { blaming("record", [&] { context.push_beneath(self); }); })
      .def("exit", [](Recorder& self) { blaming("record", [&] { context.remove(self); }); })
      .def("recording", [](const Recorder& self) { return self.recording(); });

  module.attr("KEPT_OVERHEAD") = Recording::kOverheadBytes;
  module.def("model_budget", Recording::model_budget);
  module.def("spill_limit", Spill::limit);
  module.def("report_failure", report_failure);
  module.def("inspection_bytes", Recording::total_bytes);
}

}  // namespace wb::python
