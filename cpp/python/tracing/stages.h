// What the files that show and store the stages of a traced function share.
#pragma once

#include "graph/passes.h"
#include "python/recording/recording.h"

namespace wb::python {

// Null unless the node is a fused one.
inline const Fusion* fusion_of(const Node& node) {
  return dynamic_cast<const Fusion*>(routine_of(node.attrs));
}

// traces.cpp: a graph over the values of `trace`, with its constants, in the form that views read.
std::shared_ptr<Recording> recording_of(const Trace& trace, Graph graph);

void bind_comparison(py::module_& module);
void bind_stored_traces(py::module_& module);

}  // namespace wb::python
