// Builds a recording from the rows of a file, so that a loaded one is like any other. Every index
// is checked, since the file may be damaged.
#include <pybind11/stl.h>

#include <map>
#include <set>

#include "devices/placement.h"
#include "python/bindings.h"
#include "python/dtypes.h"
#include "python/handle.h"
#include "python/recording.h"

namespace wb::python {
namespace {

const char* interned(const std::string& text) {
  static auto& texts = *new std::set<std::string>;
  return texts.insert(text).first->c_str();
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

  void add_value(const std::vector<int64_t>& shape, py::handle dtype, const std::string& device,
                 const std::optional<std::string>& name, const std::string& role,
                 std::optional<uint64_t> scope) {
    const auto known = std::ranges::find(kRoleNames, role);
    if (known == std::end(kRoleNames)) fail(ErrorKind::value, "no value has the role ", role);
    recording->graph.values.push_back(
        {fresh_id(),
         {parse_dtype(dtype), checked_shape({shape.begin(), shape.end()})},
         &find_device(device),
         static_cast<ValueInfo::Role>(known - kRoleNames),
         kNoIndex,
         name ? std::make_shared<const std::string>(*name) : nullptr,
         scope.value_or(0)});
  }

  void add_node(py::handle site, std::optional<uint64_t> innermost, const std::string& op,
                const py::dict& attrs, const std::vector<int64_t>& inputs,
                const std::vector<int64_t>& outputs, bool backward,
                std::optional<NodeIndex> forward, bool for_tangent, const std::string& device,
                int64_t start_ns, int64_t duration_ns, const std::optional<std::string>& error) {
    Graph& graph = recording->graph;
    const auto index = static_cast<NodeIndex>(graph.nodes.size());
    if (forward && (*forward < 0 || *forward >= index))
      fail(ErrorKind::index, "there is no node ", *forward);
    Node node{.op = &stand_in(op, py::list(attrs).cast<std::vector<std::string>>()),
              .device = &find_device(device),
              .start_ns = start_ns,
              .duration_ns = duration_ns,
              .scope = scope(innermost),
              .position = {hold(site)},
              .phase = backward ? Phase::backward : Phase::forward,
              .for_tangent = for_tangent,
              .forward = forward.value_or(kNoIndex)};
    for (const auto [name, value] : attrs) node.attrs.emplace_back(hold(value));
    for (int64_t input : inputs) node.inputs.push_back(checked_value(*recording, input));
    for (int64_t output : outputs) {
      node.outputs.push_back(checked_value(*recording, output));
      graph.values[output].producer = index;
    }
    graph.nodes.push_back(std::move(node));
    if (error) recording->failures[index] = *error;
  }

  void add_escape(py::handle site, int64_t value, const std::string& how) {
    recording->escapes.push_back({checked_value(*recording, value), interned(how), {hold(site)}});
  }

  void keep(Part part, int64_t index, py::handle tensor) {
    recording->keep_regardless(part, checked_value(*recording, index),
                               expect_handle(tensor, "a value").peek());
  }

  using Numbers = std::tuple<double, double, double, double, int64_t, int64_t, int64_t, int64_t>;
  void keep_figures(Part part, int64_t index, const std::optional<Numbers>& numbers) {
    std::optional<Figures> figures;
    if (numbers) figures = std::apply([](auto... fields) { return Figures{fields...}; }, *numbers);
    recording->keep_figures(part, checked_value(*recording, index), figures);
  }

  const std::shared_ptr<Recording> recording;

 private:
  std::shared_ptr<const Scope> scope(std::optional<uint64_t> id) const {
    if (id && !scopes_.contains(*id)) fail(ErrorKind::index, "there is no scope ", *id);
    return id ? scopes_.at(*id) : nullptr;
  }

  std::map<uint64_t, std::shared_ptr<const Scope>> scopes_;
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
      .def("keep", &Restorer::keep)
      .def("keep_figures", &Restorer::keep_figures)
      .def_readonly("recording", &Restorer::recording);
}

}  // namespace wb::python
