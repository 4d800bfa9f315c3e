// The one way into a recording for files and for other frameworks' ops. Every index is checked,
// since a file may be damaged. workbench/_recording/builder.py documents the arguments.
//
// Any thread may call it, under the GIL. A row is added whole, after the last thing that could fail
// or let another thread run.
#include <pybind11/stl.h>

#include <map>
#include <set>

#include "devices/placement.h"
#include "python/bindings.h"
#include "python/recording/recording.h"
#include "python/tensor/dtypes.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

const char* interned(const std::string& text) {
  static auto& texts = *new std::set<std::string>;
  return texts.insert(text).first->c_str();
}

template <class Enum>
Enum named(std::span<const char* const> names, const std::string& name) {
  const auto known = std::ranges::find(names, name);
  if (known == names.end()) fail(ErrorKind::value, "nothing is called ", name);
  return static_cast<Enum>(known - names.begin());
}

std::shared_ptr<const std::string> shared(const std::optional<std::string>& name) {
  return name ? std::make_shared<const std::string>(*name) : nullptr;
}

using StoredSizes = std::vector<std::optional<int64_t>>;

Shape shape_of(const StoredSizes& sizes) {
  Dims known;
  for (const auto& size : sizes) known.push_back(size.value_or(1));
  Shape shape = checked_shape(known);
  for (size_t axis = 0; axis < sizes.size(); ++axis) shape[axis] = sizes[axis].value_or(kUnknown);
  return shape;
}

// A site that is already resolved takes the place of a code object. None is the running line.
host::SourcePosition position_of(py::handle site) {
  return site.is_none() ? host::current_position() : host::SourcePosition{hold(site)};
}

class Builder {
 public:
  explicit Builder(std::shared_ptr<Recording> recording) : recording(std::move(recording)) {}
  Builder(int64_t budget, bool keeps_all)
      : Builder(std::make_shared<Recording>(
            budget, keeps_all ? Recording::Excess::kept : Recording::Excess::spilled)) {}

  uint64_t add_scope(py::handle site, std::string name, std::optional<uint64_t> parent,
                     std::optional<uint64_t> id, std::optional<std::string> path) {
    const auto added =
        std::make_shared<const Scope>(Scope{id.value_or(fresh_id()), std::move(name), scope(parent),
                                            position_of(site), std::move(path)});
    return (scopes_[added->id] = added)->id;
  }

  void move_to_scope(NodeIndex node, uint64_t id) {
    recording->graph.nodes[checked_node(node)].scope = scope(id);
  }

  void name_value(int64_t index, std::string name) {
    recording->names.try_emplace(recording->graph.values[checked(index)].id, std::move(name));
  }

  void add_module_result(std::string path, std::optional<int64_t> value) {
    recording->module_results.push_back({std::move(path), checked(value)});
  }

  size_t add_value(const std::optional<StoredSizes>& sizes, py::handle dtype,
                   const std::string& device, const std::optional<std::string>& name,
                   const std::string& role, std::optional<uint64_t> scope) {
    recording->graph.values.push_back(
        {fresh_id(),
         {parse_dtype(dtype), sizes ? shape_of(*sizes) : Shape::unranked()},
         &absent_device(device),
         named<ValueInfo::Role>(kRoleNames, role),
         kNoIndex,
         shared(name),
         scope.value_or(0)});
    return recording->graph.values.size() - 1;
  }

  std::optional<NodeIndex> add_node(py::handle site, std::optional<uint64_t> innermost,
                                    const std::string& op, const py::dict& attrs,
                                    const std::vector<int64_t>& inputs,
                                    const std::vector<int64_t>& outputs, const std::string& phase,
                                    std::optional<NodeIndex> forward, bool for_tangent,
                                    const std::string& device, int64_t start_ns,
                                    int64_t duration_ns, const std::optional<std::string>& error,
                                    std::optional<int64_t> held_bytes) {
    if (recording->is_full()) return ++recording->dropped_nodes, std::nullopt;
    Node node{.op = nullptr,
              .device = &absent_device(device),
              .start_ns = start_ns,
              .duration_ns = duration_ns,
              .held_bytes = held_bytes.value_or(-1),
              .scope = scope(innermost),
              .position = position_of(site),
              .phase = named<Phase>(kPhaseNames, phase),
              .for_tangent = for_tangent,
              .forward = checked_node(forward)};
    std::vector<std::string> names;
    for (const auto [name, value] : attrs) {
      names.push_back(py::str(name));
      node.attrs.emplace_back(hold(value));
    }
    node.op = &stand_in(op, names);
    for (int64_t input : inputs) node.inputs.push_back(checked(input));
    for (int64_t output : outputs) node.outputs.push_back(checked(output));

    Graph& graph = recording->graph;
    const auto index = static_cast<NodeIndex>(graph.nodes.size());
    for (ValueIndex output : node.outputs) graph.values[output].producer = index;
    graph.nodes.push_back(std::move(node));
    if (error) recording->failures[index] = *error;
    return index;
  }

  void add_escape(py::handle site, int64_t value, const std::string& how,
                  std::optional<NodeIndex> nodes_before, bool is_handover) {
    (is_handover ? recording->handovers : recording->escapes)
        .push_back({checked(value), interned(how), position_of(site),
                    nodes_before.value_or(recording->graph.nodes.size())});
  }

  using Index = std::optional<int64_t>;
  void add_transfer(py::handle site, const std::string& source, const std::string& destination,
                    int64_t nbytes, const std::string& reason, int64_t start_ns,
                    int64_t duration_ns, Index value, std::optional<NodeIndex> node,
                    const std::optional<std::string>& name, int64_t datum,
                    int64_t source_held_bytes, int64_t destination_held_bytes) {
    if (nbytes < 0) fail(ErrorKind::value, "a copy cannot have ", nbytes, " bytes");
    Transfer transfer{.source = &absent_device(source),
                      .destination = &absent_device(destination),
                      .nbytes = nbytes,
                      .reason = named<Transfer::Reason>(kReasonNames, reason),
                      .start_ns = start_ns,
                      .duration_ns = duration_ns,
                      .id = data_.try_emplace(datum, fresh_id()).first->second,
                      .position = position_of(site),
                      .value = checked(value),
                      .node = checked_node(node),
                      .source_held_bytes = source_held_bytes,
                      .destination_held_bytes = destination_held_bytes};
    if (name) recording->names[transfer.id] = *name;
    recording->transfers.push_back(std::move(transfer));
  }

  void add_request(
      py::handle site, const std::vector<std::pair<Index, bool>>& targets,
      const std::vector<std::tuple<Index, std::string, std::optional<std::string>>>& sources,
      bool replaces) {
    Request request{position_of(site), {}, {}};
    for (const auto& [value, outside] : targets) {
      request.targets.push_back({kNoValue, outside, checked(value)});
    }
    for (const auto& [value, standing, name] : sources) {
      // It goes by whatever name its value has, or comes to have.
      const ValueInfo* known = value ? &recording->graph.values[checked(value)] : nullptr;
      request.sources.push_back({known ? known->id : kNoValue,
                                 named<Request::Source::Standing>(kStandingNames, standing),
                                 name || !known ? shared(name) : known->name, checked(value)});
    }
    std::erase_if(recording->requests, [&](const Request& earlier) {
      return replaces && earlier.position.code.get() == request.position.code.get();
    });
    recording->requests.push_back(std::move(request));
  }

  void keep(Part part, int64_t index, py::handle tensor, Part charged) {
    const Tensor elements = expect_handle(tensor, "a value").peek();
    const Shape shape = recording->graph.values[checked(index)].type.shape;
    if (elements.shape() != shape) {
      fail(ErrorKind::value, "value ", index, " has the shape ", shape, ", not ", elements.shape());
    }
    if (Spill::holds(elements)) return recording->keep_spilled(part, index, elements);
    recording->keep(part, checked(index), elements, charged, 0);
  }

  bool selects(std::optional<uint64_t> innermost, std::optional<NodeIndex> forward) {
    return recording->selects(scope(innermost).get(), checked_node(forward));
  }

  void summarise(Part part, int64_t index, py::handle tensor) {
    const auto statistics = Statistics::of(expect_handle(tensor, "a value").peek());
    recording->keep_statistics(part, checked(index), statistics);
  }

  void share_as_gradient(int64_t index, int64_t gradient) {
    const std::vector<ValueInfo>& values = recording->graph.values;
    if (values[checked(index)].type.shape != values[checked(gradient)].type.shape) {
      fail(ErrorKind::value, "value ", gradient, " has another shape than value ", index);
    }
    recording->share_as_gradient(checked(index), checked(gradient));
  }

  using Numbers = std::tuple<double, double, double, double, int64_t, int64_t, int64_t, int64_t>;
  void keep_statistics(Part part, int64_t index, const std::optional<Numbers>& numbers) {
    std::optional<Statistics> statistics;
    if (numbers) statistics = std::make_from_tuple<Statistics>(*numbers);
    recording->keep_statistics(part, checked(index), statistics);
  }

  const std::shared_ptr<Recording> recording;

 private:
  ValueIndex checked(Index x) const { return x ? checked_value(*recording, *x) : kNoIndex; }

  NodeIndex checked_node(std::optional<NodeIndex> index) const {
    if (index && (*index < 0 || *index >= std::ssize(recording->graph.nodes)))
      fail(ErrorKind::index, "there is no node ", *index);
    return index.value_or(kNoIndex);
  }

  std::shared_ptr<const Scope> scope(std::optional<uint64_t> id) const {
    if (id && !scopes_.contains(*id)) fail(ErrorKind::index, "there is no scope ", *id);
    return id ? scopes_.at(*id) : nullptr;
  }

  std::map<uint64_t, std::shared_ptr<const Scope>> scopes_;
  std::unordered_map<int64_t, ValueId> data_;  // What each `datum` of the transfers goes by here.
};

}  // namespace

const Op& stand_in(const std::string& name, const std::vector<std::string>& attributes) {
  static auto& ops = *new std::map<std::pair<std::string, std::vector<std::string>>, Op>;
  const auto [place, is_new] = ops.try_emplace({name, attributes});
  if (is_new) {
    place->second.name = place->first.first.c_str();
    for (const std::string& attribute : place->first.second) {
      place->second.attributes.push_back({attribute.c_str(), Attribute::Kind::object});
    }
  }
  return place->second;
}

void bind_builder(py::module_& module) {
  py::class_<Builder>(module, "Builder")
      .def(py::init<std::shared_ptr<Recording>>())
      .def(py::init<int64_t, bool>())
      .def("add_scope", &Builder::add_scope)
      .def("move_to_scope", &Builder::move_to_scope)
      .def("name_value", &Builder::name_value)
      .def("add_module_result", &Builder::add_module_result)
      .def("share_as_gradient", &Builder::share_as_gradient)
      .def("add_value", &Builder::add_value)
      .def("add_node", &Builder::add_node)
      .def("add_escape", &Builder::add_escape)
      .def("add_transfer", &Builder::add_transfer)
      .def("add_request", &Builder::add_request)
      .def("selects", &Builder::selects)
      .def("summarise", &Builder::summarise)
      .def("is_full", [](const Builder& self) { return self.recording->is_full(); })
      .def("keep", &Builder::keep)
      .def("keep_statistics", &Builder::keep_statistics)
      .def_readonly("recording", &Builder::recording);
}

}  // namespace wb::python
