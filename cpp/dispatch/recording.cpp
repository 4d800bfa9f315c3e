#include "dispatch/recording.h"

#include "core/machine.h"
#include "devices/execute.h"
#include "devices/parallel_device.h"
#include "devices/pending.h"
#include "ops/ops.h"

namespace wb {
namespace {

// Guarded by the host's lock.
struct Holders {
  std::list<Recording*> oldest_first;
  int64_t bytes = 0;
};

auto& holders = *new Holders;

// Whether its statistics can be had without waiting, and without running the user's code.
bool is_at_hand(const Tensor& x) {
  if (!x || is_pending(x) || is_packed(x)) return false;
  return x.device().kind != Device::Kind::custom && x.device().kind != Device::Kind::remote;
}

}  // namespace

int64_t Recording::total_bytes() { return holders.bytes; }

int64_t Recording::model_budget() {
  const int64_t memory = allowance().memory_bytes;
  const int64_t left = memory - resident_bytes() + total_bytes();  // Older ones give theirs up.
  return std::max(std::min(memory / 4, left / 2), kDefaultBudget);
}

int64_t Recording::shared_budget() {
  int64_t largest = 0;
  for (const Recording* holder : holders.oldest_first) largest = std::max(largest, holder->budget);
  return std::max(std::min(largest, allowance().memory_bytes / 4), kSharedBudget);
}

void Recording::keep(Part part, ValueIndex index, const Tensor& tensor, Part charged,
                     int64_t reserved) {
  if (tensor.payload().symbolic) return keep_statistics(part, index, std::nullopt);
  const int64_t room = room_for(charged) - reserved - kOverheadBytes;
  const int64_t pinned = unpinned_bytes(shelf(charged), tensor);
  if (pinned <= room && !tensor.payload().exposed) {
    tensor.payload().counted_by = shelf(charged).id;
    return store(shelf(part), index, tensor, shelf(charged), pinned);
  }
  // A batch cut from a large data set fits once it no longer pins the rest.
  if (tensor.type().nbytes() <= room && !is_packed(tensor)) {
    return keep(part, index, execute({ops::copy, {&tensor, 1}, {}})[0], charged, reserved);
  }
  keep_statistics(part, index, excess_ == Excess::dropped ? std::nullopt : Statistics::of(tensor));
}

void Recording::share_as_gradient(ValueIndex index, ValueIndex gradient) {
  const Tensor tensor = kept(Part::value, gradient);
  if (!tensor || room_for(Part::gradient) < kOverheadBytes) {
    return keep_statistics(Part::gradient, index, statistics(Part::value, gradient));
  }
  store(shelf(Part::gradient), index, tensor, shelf(Part::gradient), 0);
}

// Values get half the budget and derivatives the rest, so a long forward pass leaves room.
int64_t Recording::room_for(Part part) const {
  if (excess_ == Excess::kept) return INT64_MAX;
  const int64_t of_values = shelf(Part::value).bytes;
  return budget / 2 - (part == Part::value ? of_values : bytes() - of_values);
}

void Recording::store(Shelf& on, ValueIndex index, const Tensor& tensor, Shelf& charged,
                      int64_t pinned) {
  note(on, index);
  on.tensors[index] = tensor;
  charged.bytes += pinned + kOverheadBytes;

  auto& [line, total] = holders;
  total += pinned + kOverheadBytes;
  if (!place_in_line_) place_in_line_ = line.insert(line.end(), this);
  if (total <= kSharedBudget) return;
  const int64_t limit = shared_budget();
  for (auto next = line.begin(); total > limit && next != line.end();) {
    if (Recording* oldest = *next++; oldest != this) oldest->evict();
  }
}

void Recording::keep_statistics(Part part, ValueIndex index,
                                const std::optional<Statistics>& statistics) {
  note(shelf(part), index);
  shelf(part).tensors[index] = {};  // A variable's gradient from an earlier pass.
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
  if (const Tensor tensor = kept(part, index)) return measured(tensor);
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

void Recording::note(Shelf& shelf, ValueIndex index) {
  if (index >= std::ssize(shelf.tensors)) {
    shelf.tensors.resize(graph.values.capacity());
    shelf.exists.resize(graph.values.capacity());
  }
  shelf.exists[index] = true;
}

void Recording::forget_gradients() {
  holders.bytes -= std::exchange(shelf(Part::gradient), {}).bytes;
  measured_.clear();
  ++pass_count;
}

void Recording::evict() {
  const host::Indivisible indivisible;  // Another thread could change the list of holders.
  for (Shelf& shelf : shelves_) {
    for (ValueIndex i = 0; excess_ != Excess::dropped && i < std::ssize(shelf.tensors); ++i) {
      if (!is_at_hand(shelf.tensors[i])) continue;
      if (const auto statistics = measured(shelf.tensors[i])) shelf.statistics[i] = *statistics;
    }
  }
  release();
}

void Recording::release() {
  if (!place_in_line_) return;
  for (Shelf& shelf : shelves_) {
    holders.bytes -= std::exchange(shelf.bytes, 0);
    shelf.tensors = {};
    shelf.id = fresh_id();
  }
  measured_.clear();
  holders.oldest_first.erase(*std::exchange(place_in_line_, std::nullopt));
}

}  // namespace wb
