#include "dispatch/recording.h"

#include "core/storage.h"
#include "devices/execute.h"
#include "devices/parallel_device.h"
#include "devices/pending.h"
#include "ops/ops.h"

namespace wb {
namespace {

Tensor copy_of(const Tensor& x) { return execute({ops::copy, {&x, 1}, {}})[0]; }

// Of a contiguous tensor in host memory.
std::string_view bytes_of(const Tensor& x) {
  return {host_data<char>(x), static_cast<size_t>(x.type().nbytes())};
}

}  // namespace

Recording::Recording(std::optional<int64_t> budget, Excess excess)
    : budget(budget                      ? *budget
             : excess == Excess::dropped ? kLeanBudget
                                         : model_budget()),
      excess_(excess),
      is_budget_chosen_(budget && excess != Excess::kept) {}

bool Recording::is_local(const Device& device) {
  using enum Device::Kind;
  return device.kind == host || device.kind == accelerator || device.kind == gpu;
}

void Recording::keep(Part part, ValueIndex index, const Tensor& tensor, Part charged,
                     int64_t reserved) {
  if (tensor.payload().symbolic) return keep_statistics(part, index, std::nullopt);
  has_distant_values |= !is_local(tensor.device());
  const bool is_on_host = tensor.device().kind == Device::Kind::host;
  int64_t room = room_for(charged) - reserved - kOverheadBytes;
  // A budget that follows the host's memory says nothing of a device's.
  if (!is_on_host && !is_budget_chosen_) room = std::min(room, kLeanBudget - device_bytes_);
  const int64_t pinned = unpinned_bytes(shelf(charged), tensor);
  if (pinned <= room && !tensor.payload().exposed) {
    tensor.payload().counted_by = shelf(charged).id;
    if (!is_on_host) device_bytes_ += pinned;
    return store(shelf(part), index, tensor, shelf(charged).bytes, pinned);
  }
  // A batch cut from a large data set fits once it no longer pins the rest.
  if (tensor.type().nbytes() <= room && !is_packed(tensor)) {
    return keep(part, index, copy_of(tensor), charged, reserved);
  }
  keep_past_budget(part, index, tensor);
}

void Recording::keep_past_budget(Part part, ValueIndex index, const Tensor& tensor) {
  if (excess_ == Excess::dropped) {
    has_dropped = true;
    return keep_statistics(part, index, std::nullopt);
  }
  const std::optional<Statistics> statistics = Statistics::of(tensor);
  keep_statistics(part, index, statistics);
  if (!statistics || budget == 0 || !is_local(tensor.device())) return;
  const Tensor elements = ready(tensor);
  const host::Indivisible indivisible;  // Another thread could take the file away.
  shelf(part).tensors[index] = spill_with_room_for(elements.type().nbytes()).write(elements);
}

void Recording::keep_spilled(Part part, ValueIndex index, const Tensor& spilled) {
  put(shelf(part), index, spilled);
}

std::shared_ptr<Payload> Recording::spill(const std::byte* data, int64_t nbytes) {
  return budget == 0 ? nullptr : spill_with_room_for(nbytes).write(data, nbytes);
}

void Recording::anchor(ValueIndex index, const Tensor& tensor) {
  Shelf& values = shelf(Part::value);
  const int64_t pinned = unpinned_bytes(values, tensor), size = tensor.type().nbytes();
  const bool fits = pinned <= room_for(Part::value) - kOverheadBytes;
  const bool is_batch = !fits && size < pinned / 2 && size <= kLeanBudget && tensor.is_contiguous();
  if (tensor.payload().exposed || is_batch) return anchor(index, copy_of(tensor));
  if (!fits && share_a_number(index, tensor)) return;
  tensor.payload().counted_by = values.id;
  store(values, index, tensor, fits ? values.bytes : anchored_bytes_, pinned);
  if ((fits && pinned > 0) || tensor.payload().nbytes() < kOverheadBytes) return;
  large_anchors_.push_back(index);
  if (shared_budget_ && anchored_bytes_ - shared_anchors_ > shared_budget_ / 2)
    spill_lone_anchors();
}

// A long loop uses the same few numbers at every turn, each time as a new tensor.
bool Recording::share_a_number(ValueIndex index, const Tensor& tensor) {
  if (tensor.rank() > 0 || !dynamic_cast<const Storage*>(&tensor.payload())) return false;
  const auto [known, is_new] = numbers_.try_emplace(
      {std::string(bytes_of(tensor)), tensor.dtype(), &tensor.device(), tensor.payload().unplaced},
      tensor);
  if (!is_new) put(shelf(Part::value), index, known->second);
  return !is_new;
}

bool Recording::has_changed(ValueIndex index, const Tensor& tensor) const {
  if (!tensor.payload().exposed || !dynamic_cast<const Storage*>(&tensor.payload())) return false;
  const auto in_order = [](const Tensor& x) { return x.is_contiguous() ? x : copy_of(x); };
  const Tensor before = kept(Part::value, index);
  return !before || bytes_of(in_order(ready(before))) != bytes_of(in_order(tensor));
}

void Recording::keep_everything() {
  if (std::exchange(excess_, Excess::spilled) == Excess::dropped && !is_budget_chosen_) {
    budget = model_budget();
  }
}

void Recording::share_as_gradient(ValueIndex index, ValueIndex gradient) {
  const Tensor tensor = shelved(Part::value, gradient);
  if (tensor && !Spill::holds(tensor)) {
    const bool fits = room_for(Part::gradient) >= kOverheadBytes;
    Shelf& gradients = shelf(Part::gradient);
    return store(gradients, index, tensor, fits ? gradients.bytes : anchored_bytes_, 0);
  }
  keep_statistics(Part::gradient, index, statistics(Part::value, gradient));
  shelf(Part::gradient).tensors[index] = tensor;
}

Tensor Recording::kept(Part part, ValueIndex index) const {
  const Tensor tensor = shelved(part, index);
  return Spill::holds(tensor) ? Spill::read(tensor) : tensor;
}

Tensor Recording::in_memory(Part part, ValueIndex index) const {
  const Tensor tensor = shelved(part, index);
  return Spill::holds(tensor) ? Tensor() : tensor;
}

// As with a value's name, the start of a path may be left out. A list of modules is never called,
// so its path counts by those of its members.
bool Recording::selects(const Scope* scope, NodeIndex forward) {
  if (modules.empty()) return true;
  if (forward != kNoIndex) scope = graph.nodes[forward].scope.get();
  bool is_selected = false;
  for (; scope; scope = scope->parent.get()) {
    const std::string path = "." + scope->path.value_or(scope->name) + ".";
    for (auto& [name, has_run] : modules) {
      if (path.find("." + name + ".") != std::string::npos) is_selected = has_run = true;
    }
  }
  return is_selected;
}

// Values get half the budget and derivatives the rest, so a long forward pass leaves room.
int64_t Recording::room_for(Part part) const {
  if (excess_ == Excess::kept) return INT64_MAX;
  const int64_t of_values = shelf(Part::value).bytes;
  return budget / 2 - (part == Part::value ? of_values : bytes() - of_values);
}

void Recording::store(Shelf& on, ValueIndex index, const Tensor& tensor, int64_t& tally,
                      int64_t pinned) {
  put(on, index, tensor);
  tally += pinned + kOverheadBytes;
  count(pinned + kOverheadBytes);
}

void Recording::keep_statistics(Part part, ValueIndex index,
                                const std::optional<Statistics>& statistics) {
  put(shelf(part), index, {});  // In place of a variable's gradient from an earlier pass.
  shelf(part).statistics.erase(index);
  if (statistics) shelf(part).statistics[index] = *statistics;
}

std::optional<Statistics> Recording::measured(const Tensor& tensor) const {
  constexpr int64_t kWorthRemembering = 1 << 14;  // bytes
  if (const auto known = measured_.find(tensor.id()); known != measured_.end())
    return known->second;
  const std::optional<Statistics> found = Statistics::of(tensor);
  if (found && tensor.type().nbytes() >= kWorthRemembering) measured_[tensor.id()] = *found;
  return found;
}

std::optional<Statistics> Recording::statistics(Part part, ValueIndex index) const {
  if (const Tensor tensor = in_memory(part, index)) return measured(tensor);
  const auto found = shelf(part).statistics.find(index);
  return found == shelf(part).statistics.end() ? std::nullopt : std::optional(found->second);
}

void Recording::time_later(Timed what, size_t index, std::shared_ptr<Stopwatch> stopwatch) {
  // So that a long run does not hold on to a driver's events.
  while (!unsettled_.empty() && try_to_settle(unsettled_.front())) unsettled_.pop_front();
  unsettled_.push_back({what, index, std::move(stopwatch)});
}

void Recording::settle_times() {
  unsettled_.remove_if([this](const Unsettled& entry) { return try_to_settle(entry); });
}

bool Recording::try_to_settle(const Unsettled& entry) {
  const std::optional<Stopwatch::Reading> reading = entry.stopwatch->read();
  if (!reading) return false;
  const auto correct = [&](auto& timed) {
    timed.start_ns = reading->start_ns;
    timed.duration_ns = reading->duration_ns;
  };
  if (entry.what == Timed::transfer) {
    Transfer& transfer = transfers[entry.index];
    correct(transfer);
    transfer.source_held_bytes = -1;  // It was read when the copy was queued.
    transfer.destination_held_bytes = reading->held_bytes;
    return true;
  }
  correct(graph.nodes[entry.index]);
  if (reading->held_bytes >= 0) graph.nodes[entry.index].held_bytes = reading->held_bytes;
  if (!reading->error.empty()) failures[static_cast<NodeIndex>(entry.index)] = reading->error;
  return true;
}

int64_t Recording::unpinned_bytes(const Shelf& shelf, const Tensor& tensor) {
  return tensor.payload().counted_by == shelf.id ? 0 : tensor.payload().nbytes();
}

void Recording::put(Shelf& shelf, ValueIndex index, const Tensor& tensor) {
  if (index >= std::ssize(shelf.tensors)) {
    shelf.tensors.resize(graph.values.capacity());
    shelf.exists.resize(graph.values.capacity());
  }
  shelf.exists[index] = true;
  shelf.tensors[index] = tensor;
}

}  // namespace wb
