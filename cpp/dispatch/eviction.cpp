// How recordings share the memory and the disk. A notebook's `Out` keeps whatever was displayed, so
// the oldest make way. Everything here runs under the host's lock.
#include "core/clock.h"
#include "core/machine.h"
#include "devices/parallel_device.h"
#include "devices/pending.h"
#include "dispatch/recording.h"

namespace wb {
namespace {

auto& oldest_first = *new std::list<Recording*>;
int64_t total = 0;

// Whether its elements can be had without the network, and without running the user's code.
bool is_at_hand(const Tensor& x) { return !is_packed(x) && Recording::is_local(x.device()); }

}  // namespace

int64_t Recording::total_bytes() { return total; }

int64_t Recording::model_budget() {
  // To ask the system takes a tenth as long as a small step does.
  constexpr int64_t kFreshForNs = 10'000'000;
  static int64_t left = 0, stale_at = INT64_MIN;
  if (const int64_t now = now_ns(); now >= stale_at) {
    left = memory_left() + total;  // Older ones give theirs up.
    stale_at = now + kFreshForNs;
  }
  return std::max(std::min(allowance().memory_bytes / 4, left / 2), kLeanBudget);
}

void Recording::count(int64_t bytes) {
  total += bytes;
  if (!place_in_line_) place_in_line_ = oldest_first.insert(oldest_first.end(), this);
  if (total <= kLeanBudget) return;
  if (shared_budget_ == 0) shared_budget_ = model_budget();
  const int64_t shared = shared_budget_;
  // A budget that the user chose gives way only when memory is short.
  for (auto next = oldest_first.begin(); total > shared && next != oldest_first.end(); ++next) {
    Recording& older = **next;
    if (&older != this && (!older.is_budget_chosen_ || total > 2 * shared)) older.evict();
  }
}

void Recording::evict() {
  if (held_bytes() == 0) return;
  const host::Indivisible indivisible;  // Another thread could change the list.
  std::vector<Tensor> written;          // While these live, their views are not written again.
  for (Shelf& shelf : shelves_) {
    for (ValueIndex i = 0; i < std::ssize(shelf.tensors); ++i) {
      const Tensor& x = shelf.tensors[i];
      if (x && !Spill::holds(x)) written.push_back(move_to_disk(shelf, i));
    }
  }
  uncount();
}

// One block can take in more batches than fit. Writing what others hold too would free nothing.
void Recording::spill_lone_anchors() {
  const host::Indivisible indivisible;
  Shelf& values = shelf(Part::value);
  std::unordered_map<const Payload*, int64_t> other_holders;
  for (ValueIndex index : large_anchors_) {
    const std::shared_ptr<const Value>& x = values.tensors[index].value();
    const auto entry = other_holders.try_emplace(x->payload.get(), x->payload.use_count()).first;
    entry->second -= x.use_count() == 1;
  }
  int64_t freed = 0;
  for (const auto& [payload, count] : other_holders) freed += count ? 0 : payload->nbytes();
  std::vector<Tensor> written;
  std::erase_if(large_anchors_, [&](ValueIndex index) {
    const bool is_lone = other_holders[&values.tensors[index].payload()] == 0;
    if (is_lone) written.push_back(move_to_disk(values, index));
    return is_lone;
  });
  total -= freed;
  shared_anchors_ = anchored_bytes_ -= freed;
}

// Gives what was in memory.
Tensor Recording::move_to_disk(Shelf& shelf, ValueIndex index) {
  Tensor& x = shelf.tensors[index];
  if (is_pending(x) && is_local(x.device())) return x;  // To wait here could deadlock.
  const std::optional<Statistics> statistics = is_at_hand(x) ? measured(x) : std::nullopt;
  if (statistics) shelf.statistics[index] = *statistics;
  return std::exchange(x, statistics ? own_spill().write(ready(x)) : Tensor());
}

void Recording::uncount() {
  total -= held_bytes();
  for (Shelf& shelf : shelves_) shelf.bytes = 0, shelf.id = fresh_id();
  anchored_bytes_ = shared_anchors_ = device_bytes_ = 0;
  large_anchors_.clear();
  numbers_.clear();
  measured_.clear();
}

Recording::~Recording() {
  total -= held_bytes();
  if (place_in_line_) oldest_first.erase(*place_in_line_);
}

void Recording::forget_gradients() {
  total -= std::exchange(shelf(Part::gradient), {}).bytes;
  last_pass = nullptr;
  measured_.clear();
  ++pass_count;
}

Spill& Recording::own_spill() { return spill_ ? *spill_ : spill_.emplace(); }

Spill& Recording::spill_with_room_for(int64_t nbytes) {
  count(0);
  const int64_t own = spilled_bytes(), limit = Spill::limit();
  for (Recording* older : oldest_first) {
    if (older == this || nbytes > limit - own || nbytes <= limit - Spill::total_bytes()) break;
    older->forget_spilled();
  }
  return own_spill();
}

void Recording::forget_spilled() {
  if (spilled_bytes() == 0) return;
  for (Shelf& shelf : shelves_) {
    for (Tensor& x : shelf.tensors) {
      if (Spill::holds(x)) x = {};
    }
  }
}

}  // namespace wb
