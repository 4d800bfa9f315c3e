// A whole recording as arrays, for analysis that cannot afford a Python object per node.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <map>
#include <unordered_map>

#include "devices/device.h"
#include "python/recording.h"

namespace wb::python {
namespace {

// Numbers different things in the order that they first appear.
template <class Key, class Item = Key>
struct Numbering {
  int32_t of(const Key& key, const Item& item) {
    const auto [place, is_new] = numbers.try_emplace(key, static_cast<int32_t>(items.size()));
    if (is_new) items.push_back(item);
    return place->second;
  }
  int32_t of(const Key& key) { return of(key, key); }

  std::map<Key, int32_t> numbers;
  std::vector<Item> items;
};

// Filled before any Python object is made, since that could let another thread grow the graph.
class Table {
 public:
  explicit Table(const Recording& recording) {
    for (const Node& node : recording.graph.nodes) add(node);
    for (const auto& [index, message] : recording.failures) failed_.push_back(index);
    std::ranges::sort(failed_);
    for (const ValueInfo& value : recording.graph.values) {
      producer_.push_back(value.producer);
      nbytes_.push_back(value.type.nbytes());
    }
  }

  py::dict to_dict() const {
    using namespace py::literals;
    const auto array = []<class T>(const std::vector<T>& x) {
      return py::array_t<T>(x.size(), x.data());
    };
    py::list sites;
    for (const host::SourcePosition& position : sites_.items) sites.append(to_python(position));
    return py::dict("op"_a = array(op_), "site"_a = array(site_), "scope"_a = array(scope_),
                    "device"_a = array(device_), "backward"_a = array(backward_).view("bool"),
                    "for_tangent"_a = array(for_tangent_).view("bool"),
                    "forward"_a = array(forward_), "duration"_a = array(duration_),
                    "failed"_a = array(failed_), "input_starts"_a = array(input_starts_),
                    "inputs"_a = array(inputs_), "output_starts"_a = array(output_starts_),
                    "outputs"_a = array(outputs_), "producer"_a = array(producer_),
                    "nbytes"_a = array(nbytes_), "scope_id"_a = array(scope_id_),
                    "scope_parent"_a = array(scope_parent_), "scope_label"_a = array(scope_label_),
                    "scope_site"_a = array(scope_site_), "ops"_a = ops_.items,
                    "devices"_a = devices_.items, "labels"_a = labels_.items, "sites"_a = sites);
  }

 private:
  void add(const Node& node) {
    op_.push_back(ops_.of(node.op->name));
    site_.push_back(site_of(node.position));
    scope_.push_back(scope_of(node.scope.get()));
    device_.push_back(devices_.of(node.device->name()));
    backward_.push_back(node.phase == Phase::backward);
    for_tangent_.push_back(node.for_tangent);
    forward_.push_back(node.forward);
    duration_.push_back(node.duration_ns * 1e-9);
    inputs_.insert(inputs_.end(), node.inputs.begin(), node.inputs.end());
    input_starts_.push_back(static_cast<int32_t>(inputs_.size()));
    outputs_.insert(outputs_.end(), node.outputs.begin(), node.outputs.end());
    output_starts_.push_back(static_cast<int32_t>(outputs_.size()));
  }

  int32_t site_of(const host::SourcePosition& position) {
    return sites_.of({position.code.get(), position.offset}, position);
  }

  // A scope is numbered after those around it.
  int32_t scope_of(const Scope* innermost) {
    std::vector<const Scope*> unseen;
    for (const Scope* s = innermost; !scopes_.contains(s); s = s->parent.get()) unseen.push_back(s);
    for (; !unseen.empty(); unseen.pop_back()) {
      const Scope& scope = *unseen.back();
      scopes_[&scope] = static_cast<int32_t>(scope_id_.size());
      scope_id_.push_back(scope.id);
      scope_parent_.push_back(scopes_[scope.parent.get()]);
      scope_label_.push_back(labels_.of(scope.name));
      scope_site_.push_back(site_of(scope.position));
    }
    return scopes_[innermost];
  }

  using Indices = std::vector<int32_t>;
  Indices op_, site_, scope_, device_, forward_, failed_, producer_;
  Indices input_starts_{0}, inputs_, output_starts_{0}, outputs_;
  Indices scope_parent_, scope_label_, scope_site_;
  std::vector<uint8_t> backward_, for_tangent_;
  std::vector<double> duration_;
  std::vector<int64_t> nbytes_, scope_id_;
  Numbering<std::string_view> ops_, devices_;
  Numbering<std::string> labels_;
  Numbering<std::pair<void*, int>, host::SourcePosition> sites_;
  std::unordered_map<const Scope*, int32_t> scopes_{{nullptr, kNoIndex}};
};

}  // namespace

py::dict columns_of(const Recording& recording) { return Table(recording).to_dict(); }

py::object sizes_of(const Recording& recording, Part part) {
  py::array_t<double> sizes(recording.graph.values.size());
  for (ValueIndex i = 0; i < sizes.size(); ++i) {
    const std::optional<Figures> figures = recording.figures(part, i);
    sizes.mutable_at(i) = figures ? figures->size() : -1;
  }
  return sizes;
}

}  // namespace wb::python
