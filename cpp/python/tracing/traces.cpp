// Passes over traces, and traces in the form that views read.
#include <pybind11/stl.h>

#include "devices/gpu/codegen/chain_source.h"
#include "dispatch/recording.h"
#include "graph/control_flow.h"
#include "graph/passes.h"
#include "graph/reuse.h"
#include "python/bindings.h"
#include "python/tensor/handle.h"
#include "python/tracing/stages.h"

namespace wb::python {
namespace {

// The nodes that a fused one took the place of, over the same values. None for any other.
std::optional<Trace> parts_of(const Trace& trace, size_t node) {
  const Fusion* fusion = fusion_of(trace.graph.nodes.at(node));
  if (!fusion) return std::nullopt;
  Trace parts;
  parts.graph.nodes = fusion->nodes;
  for (Node& part : parts.graph.nodes) part.forward = kNoIndex;
  return parts;
}

std::optional<std::string> source_of(const Trace& trace, size_t node, bool is_cuda) {
  const Fusion* fusion = fusion_of(trace.graph.nodes.at(node));
  if (!fusion) return std::nullopt;
  // A GPU takes as arguments the scalars that come from the host.
  std::vector<bool> is_number;
  for (ValueIndex input : trace.graph.nodes[node].inputs) {
    const Trace::Slot& slot = trace.slots[input];
    is_number.push_back(trace.type(input).shape.rank() == 0 && (slot.is_number || slot.held));
  }
  return gpu::chain_listing(fusion->chain, is_number,
                            is_cuda ? gpu::Dialect::cuda : gpu::Dialect::opencl);
}

py::dict bodies_of(const Trace& trace, size_t node) {
  py::dict bodies;
  const Routine* routine = routine_of(trace.graph.nodes.at(node).attrs);
  if (const auto* flow = dynamic_cast<const ControlFlow*>(routine)) {
    for (const auto& [name, body] : flow->bodies) {
      bodies[name] = std::const_pointer_cast<Program>(body);
    }
  }
  return bodies;
}

bool is_literal(py::handle object) {
  PyObject* x = object.ptr();
  if (PyTuple_CheckExact(x)) return std::all_of(object.begin(), object.end(), is_literal);
  return x == Py_None || PyBool_Check(x) || PyLong_CheckExact(x) || PyFloat_CheckExact(x) ||
         PyUnicode_CheckExact(x);
}

// Any other object counts by its address, which is its own for as long as a program holds it.
std::string key_of(const host::Object& attribute) {
  const py::object object = held(attribute);
  return is_literal(object) ? std::string(py::repr(object))
                            : joined("@", reinterpret_cast<uintptr_t>(object.ptr()));
}

py::list constants_at(const Trace& trace, const std::vector<ValueIndex>& values) {
  return wrap_all(mapped<Tensors>(values, [&](ValueIndex x) { return trace.slots.at(x).held; }));
}

using GivenEdit = std::tuple<ValueIndex, const Trace*, std::vector<ValueIndex>>;

void splice_edits(Trace& trace, const std::vector<GivenEdit>& given) {
  std::vector<Edit> edits;
  for (const auto& [value, patch, arguments] : given) edits.push_back({value, patch, arguments});
  splice(trace, edits);
}

}  // namespace

std::shared_ptr<Recording> recording_of(const Trace& trace, Graph graph) {
  const auto recording = std::make_shared<Recording>(std::nullopt, Recording::Excess::dropped);
  recording->graph = std::move(graph);
  for (Node& node : recording->graph.nodes) {
    if (node.op->derivative.attrs_are_saved || routine_of(node.attrs)) node.attrs = {};
  }
  for (ValueIndex value = 0; value < std::ssize(trace.slots); ++value) {
    if (const Tensor& held = trace.slots[value].held) recording->keep(Part::value, value, held);
  }
  return recording;
}

void bind_traces(py::module_& module) {
  py::class_<Trace>(module, "Trace")
      .def_readonly("inputs", &Trace::inputs)
      .def_readonly("outputs", &Trace::outputs)
      .def("copy", [](const Trace& self) { return self; })
      .def("assigns",
           [](const Trace& self) {
             return std::ranges::count(self.graph.nodes, &assign_op, &Node::op) > 0;
           })
      .def("releases",
           [](const Trace& self, size_t node) {
             const Trace::Step step = self.plan.empty() ? Trace::Step() : self.plan.at(node);
             return py::make_tuple(std::vector(step.releases.begin(), step.releases.end()),
                                   step.may_overwrite);
           })
      .def("recording", [](const Trace& self) { return recording_of(self, self.graph); })
      .def("node_count", [](const Trace& self) { return self.graph.nodes.size(); })
      .def("fingerprint", [](const Trace& self) { return py::bytes(fingerprint(self, key_of)); })
      .def("changed_constants", changed_constants)
      .def("constants_at", constants_at)
      .def("lift", lift_constants)
      .def("parts", parts_of)
      .def("source", source_of)
      .def("bodies", bodies_of)
      .def("fold", fold_constants)
      .def("cse", merge_common_subexpressions)
      .def("simplify", simplify)
      .def("dead", remove_dead_nodes)
      .def("fuse", fuse)
      .def("plan", plan_buffers)
      .def("splice", splice_edits);
  bind_comparison(module);
  bind_stored_traces(module);
}

}  // namespace wb::python
