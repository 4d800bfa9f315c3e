// A whole recording as arrays, for analysis that cannot afford a Python object per node.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <cmath>
#include <map>
#include <unordered_map>

#include "devices/device.h"
#include "python/recording/recording.h"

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

template <class T>
py::array_t<T> array(const std::vector<T>& x) {
  return py::array_t<T>(x.size(), x.data());
}

// Filled before any Python object is made, since that could let another thread grow the graph.
class Table {
 public:
  explicit Table(const Recording& recording) {
    for (const Node& node : recording.graph.nodes) add(node);
    for (const Transfer& transfer : recording.transfers) add(transfer);
    for (const auto& [index, message] : recording.failures) failed_.push_back(index);
    std::ranges::sort(failed_);
    for (const ValueInfo& value : recording.graph.values) {
      producer_.push_back(value.producer);
      nbytes_.push_back(value.type.nbytes());
      count_.push_back(value.type.nbytes() / itemsize(value.type.dtype));
      shape_.push_back(shapes_.of({value.type.shape.begin(), value.type.shape.end()}));
      detached_.push_back(value.role == ValueInfo::Role::detached);
      inexact_.push_back(is_inexact(value.type.dtype));
    }
  }

  py::dict to_dict() const {
    using namespace py::literals;
    py::list sites;
    for (const host::SourcePosition& position : sites_.items) sites.append(to_python(position));
    return py::dict(
        "op"_a = array(op_), "site"_a = array(site_), "scope"_a = array(scope_),
        "device"_a = array(device_), "backward"_a = array(backward_).view("bool"),
        "for_tangent"_a = array(for_tangent_).view("bool"), "forward"_a = array(forward_),
        "start"_a = array(start_), "duration"_a = array(duration_), "memory"_a = array(memory_),
        "transfers"_a = transfers_.to_dict(), "failed"_a = array(failed_),
        "input_starts"_a = array(input_starts_), "inputs"_a = array(inputs_),
        "output_starts"_a = array(output_starts_), "outputs"_a = array(outputs_),
        "producer"_a = array(producer_), "nbytes"_a = array(nbytes_), "count"_a = array(count_),
        "shape"_a = array(shape_), "inexact"_a = array(inexact_).view("bool"),
        "scope_id"_a = array(scope_id_), "scope_parent"_a = array(scope_parent_),
        "scope_label"_a = array(scope_label_), "scope_site"_a = array(scope_site_),
        "ops"_a = ops_.items, "devices"_a = devices_.items, "labels"_a = labels_.items,
        "scope_paths"_a = scope_paths_, "update"_a = array(update_).view("bool"),
        "detached"_a = array(detached_).view("bool"), "sites"_a = sites);
  }

 private:
  using Indices = std::vector<int32_t>;

  struct Transfers {
    py::dict to_dict() const {
      using namespace py::literals;
      return py::dict(
          "site"_a = array(site), "source"_a = array(source), "destination"_a = array(destination),
          "reason"_a = array(reason), "nbytes"_a = array(nbytes), "start"_a = array(start),
          "duration"_a = array(duration), "value"_a = array(value), "node"_a = array(node),
          "datum"_a = array(datum), "source_memory"_a = array(source_memory),
          "destination_memory"_a = array(destination_memory));
    }

    Indices site, source, destination, reason, value, node;
    std::vector<int64_t> nbytes, datum, source_memory, destination_memory;
    std::vector<double> start, duration;
  };

  void add(const Transfer& x) {
    transfers_.site.push_back(site_of(x.position));
    transfers_.source.push_back(devices_.of(x.source->name()));
    transfers_.destination.push_back(devices_.of(x.destination->name()));
    transfers_.reason.push_back(static_cast<int32_t>(x.reason));
    transfers_.nbytes.push_back(x.nbytes);
    transfers_.start.push_back(x.start_ns * 1e-9);
    transfers_.duration.push_back(x.duration_ns * 1e-9);
    transfers_.value.push_back(x.value);
    transfers_.node.push_back(x.node);
    transfers_.datum.push_back(static_cast<int64_t>(x.fingerprint ? x.fingerprint : x.id));
    transfers_.source_memory.push_back(x.source_held_bytes);
    transfers_.destination_memory.push_back(x.destination_held_bytes);
  }

  void add(const Node& node) {
    op_.push_back(ops_.of(node.op->name));
    site_.push_back(site_of(node.position));
    scope_.push_back(scope_of(node.scope.get()));
    device_.push_back(devices_.of(node.device->name()));
    backward_.push_back(node.phase == Phase::backward);
    update_.push_back(node.phase == Phase::update);
    for_tangent_.push_back(node.for_tangent);
    forward_.push_back(node.forward);
    start_.push_back(node.start_ns * 1e-9);
    duration_.push_back(node.duration_ns * 1e-9);
    memory_.push_back(node.held_bytes);
    inputs_.insert(inputs_.end(), node.inputs.begin(), node.inputs.end());
    input_starts_.push_back(static_cast<int32_t>(inputs_.size()));
    outputs_.insert(outputs_.end(), node.outputs.begin(), node.outputs.end());
    output_starts_.push_back(static_cast<int32_t>(outputs_.size()));
  }

  int32_t site_of(const host::SourcePosition& position) {
    return sites_.of({position.code.get(), position.offset}, position);
  }

  // A scope is numbered after those around it. It goes by its id, since each stage of a loaded
  // graph has a copy.
  int32_t scope_of(const Scope* innermost) {
    std::vector<const Scope*> unseen;
    for (const Scope* s = innermost; s && !scopes_.contains(s->id); s = s->parent.get()) {
      unseen.push_back(s);
    }
    const auto number = [&](const Scope* s) { return s ? scopes_[s->id] : kNoIndex; };
    for (; !unseen.empty(); unseen.pop_back()) {
      const Scope& scope = *unseen.back();
      scope_parent_.push_back(number(scope.parent.get()));
      scopes_[scope.id] = static_cast<int32_t>(scope_id_.size());
      scope_id_.push_back(scope.id);
      scope_label_.push_back(labels_.of(scope.name));
      scope_paths_.push_back(scope.path);
      scope_site_.push_back(site_of(scope.position));
    }
    return number(innermost);
  }

  Indices op_, site_, scope_, device_, forward_, failed_, producer_, shape_;
  Indices input_starts_{0}, inputs_, output_starts_{0}, outputs_;
  Indices scope_parent_, scope_label_, scope_site_;
  std::vector<uint8_t> backward_, update_, for_tangent_, inexact_, detached_;
  std::vector<std::optional<std::string>> scope_paths_;
  std::vector<double> start_, duration_;
  std::vector<int64_t> memory_, nbytes_, count_, scope_id_;
  Transfers transfers_;
  Numbering<std::string_view> ops_, devices_;
  Numbering<std::string> labels_;
  Numbering<std::vector<int64_t>> shapes_;
  Numbering<std::pair<void*, int>, host::SourcePosition> sites_;
  std::unordered_map<uint64_t, int32_t> scopes_;
};

}  // namespace

py::dict columns_of(const Recording& recording) { return Table(recording).to_dict(); }

py::object statistics_of(Recording& recording, Part part) {
  recompute(recording);
  using Row = std::array<double, 7>;
  std::vector<Row> rows(recording.graph.values.size());
  for (ValueIndex i = 0; i < std::ssize(rows); ++i) {
    const std::optional<Statistics> x = recording.statistics(part, i);
    const double exists = recording.has(part, i), kept = recording.is_kept(part, i);
    rows[i] = {exists};
    if (!x) continue;
    const double nans = x->nans, infs = x->infs, zeros = x->zeros;
    rows[i] = {exists, 1, kept, std::hypot(x->mean, x->std), nans, infs, zeros};
  }
  return py::array_t<double>({rows.size(), Row().size()}, reinterpret_cast<double*>(rows.data()));
}

}  // namespace wb::python
