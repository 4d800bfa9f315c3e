// Builds a recording from the rows of a file, so that a loaded one is like any other. Every index
// is checked, since the file may be damaged.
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

class Restorer {
 public:
  Restorer(int64_t budget, int64_t dropped_nodes)
      : recording(std::make_shared<Recording>(budget, true)) {
    recording->dropped_nodes = dropped_nodes;
  }

  // In place of a code object, a position holds the line as it was resolved.
  void add_scope(uint64_t id, std::string name, std::optional<uint64_t> parent, py::handle site) {
    scopes_[id] =
        std::make_shared<const Scope>(Scope{id, std::move(name), scope(parent), {hold(site)}});
  }

  void add_value(const std::optional<StoredSizes>& sizes, py::handle dtype,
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
  }

  void add_node(py::handle site, std::optional<uint64_t> innermost, const std::string& op,
                const py::dict& attrs, const std::vector<int64_t>& inputs,
                const std::vector<int64_t>& outputs, bool backward,
                std::optional<NodeIndex> forward, bool for_tangent, const std::string& device,
                int64_t start_ns, int64_t duration_ns, const std::optional<std::string>& error,
                std::optional<int64_t> held_bytes) {
    Graph& graph = recording->graph;
    const auto index = static_cast<NodeIndex>(graph.nodes.size());
    Node node{.op = &stand_in(op, py::list(attrs).cast<std::vector<std::string>>()),
              .device = &absent_device(device),
              .start_ns = start_ns,
              .duration_ns = duration_ns,
              .held_bytes = held_bytes.value_or(-1),
              .scope = scope(innermost),
              .position = {hold(site)},
              .phase = backward ? Phase::backward : Phase::forward,
              .for_tangent = for_tangent};
    if (forward) node.forward = checked_node(*forward);
    for (const auto [name, value] : attrs) node.attrs.emplace_back(hold(value));
    for (int64_t input : inputs) node.inputs.push_back(checked_value(*recording, input));
    for (int64_t output : outputs) {
      node.outputs.push_back(checked_value(*recording, output));
      graph.values[output].producer = index;
    }
    graph.nodes.push_back(std::move(node));
    if (error) recording->failures[index] = *error;
  }

  void add_escape(bool is_handover, py::handle site, int64_t value, const std::string& how,
                  NodeIndex nodes_before) {
    (is_handover ? recording->handovers : recording->escapes)
        .push_back({checked_value(*recording, value), interned(how), {hold(site)}, nodes_before});
  }

  void add_transfer(py::handle site, const std::string& source, const std::string& destination,
                    int64_t nbytes, const std::string& reason, int64_t start_ns,
                    int64_t duration_ns, std::optional<int64_t> value,
                    std::optional<NodeIndex> node, const std::optional<std::string>& name,
                    int64_t datum, int64_t source_held_bytes, int64_t destination_held_bytes) {
    if (nbytes < 0) fail(ErrorKind::value, "a copy cannot have ", nbytes, " bytes");
    Transfer transfer{.source = &absent_device(source),
                      .destination = &absent_device(destination),
                      .nbytes = nbytes,
                      .reason = named<Transfer::Reason>(kReasonNames, reason),
                      .start_ns = start_ns,
                      .duration_ns = duration_ns,
                      .id = data_.try_emplace(datum, fresh_id()).first->second};
    transfer.position.code = hold(site);
    if (value) transfer.value = checked_value(*recording, *value);
    transfer.source_held_bytes = source_held_bytes;
    transfer.destination_held_bytes = destination_held_bytes;
    if (node) transfer.node = checked_node(*node);
    if (name) recording->names[transfer.id] = *name;
    recording->transfers.push_back(std::move(transfer));
  }

  using Index = std::optional<int64_t>;
  void add_request(
      py::handle site, const std::vector<std::pair<Index, bool>>& targets,
      const std::vector<std::tuple<Index, std::string, std::optional<std::string>>>& sources) {
    const auto checked = [&](Index x) { return x ? checked_value(*recording, *x) : kNoIndex; };
    Request request{{hold(site)}, {}, {}};
    for (const auto& [value, outside] : targets) {
      request.targets.push_back({kNoValue, outside, checked(value)});
    }
    for (const auto& [value, standing, name] : sources) {
      request.sources.push_back({kNoValue,
                                 named<Request::Source::Standing>(kStandingNames, standing),
                                 shared(name), checked(value)});
    }
    recording->requests.push_back(std::move(request));
  }

  void keep(Part part, int64_t index, py::handle tensor) {
    recording->keep_regardless(part, checked_value(*recording, index),
                               expect_handle(tensor, "a value").peek());
  }

  using Numbers = std::tuple<double, double, double, double, int64_t, int64_t, int64_t, int64_t>;
  void keep_statistics(Part part, int64_t index, const std::optional<Numbers>& numbers) {
    std::optional<Statistics> statistics;
    if (numbers)
      statistics = std::apply([](auto... fields) { return Statistics{fields...}; }, *numbers);
    recording->keep_statistics(part, checked_value(*recording, index), statistics);
  }

  const std::shared_ptr<Recording> recording;

 private:
  NodeIndex checked_node(NodeIndex index) const {
    if (index < 0 || index >= std::ssize(recording->graph.nodes))
      fail(ErrorKind::index, "there is no node ", index);
    return index;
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

void bind_restoring(py::module_& module) {
  py::class_<Restorer>(module, "Restorer")
      .def(py::init<int64_t, int64_t>())
      .def("add_scope", &Restorer::add_scope)
      .def("add_value", &Restorer::add_value)
      .def("add_node", &Restorer::add_node)
      .def("add_escape", &Restorer::add_escape)
      .def("add_transfer", &Restorer::add_transfer)
      .def("add_request", &Restorer::add_request)
      .def("keep", &Restorer::keep)
      .def("keep_statistics", &Restorer::keep_statistics)
      .def_readonly("recording", &Restorer::recording);
}

}  // namespace wb::python
