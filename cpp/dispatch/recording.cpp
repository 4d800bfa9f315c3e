#include "dispatch/recording.h"

#include "dispatch/apply.h"
#include "ops/ops.h"

namespace wb {
namespace {

// What a kept value costs beside its elements, so that a million scalars are bounded too.
constexpr int64_t kOverheadBytes = 320;

// Guarded by the host's lock.
struct Holders {
  std::list<Recording*> oldest_first;
  int64_t bytes = 0;
};

Holders& holders() {
  static Holders& instance = *new Holders;
  return instance;
}

}  // namespace

int64_t Recording::total_bytes() { return holders().bytes; }

void Recording::keep_gradient(ValueIndex index, const Tensor& gradient) {
  reached_.resize(graph.values.size());
  reached_[index] = true;
  keep(gradients_, index, gradient);
}

void Recording::forget_gradients() {
  reached_.clear();
  clear(gradients_);
}

void Recording::keep(Shelf& shelf, ValueIndex index, const Tensor& tensor) {
  const int64_t room = budget / 2 - shelf.bytes - kOverheadBytes;
  Payload& payload = tensor.payload();
  const int64_t pinned = payload.counted_by == shelf.id ? 0 : payload.nbytes();
  if (pinned > room || payload.exposed) {
    // A batch cut from a large data set fits once it no longer pins the rest.
    if (tensor.type().nbytes() > room) return;
    return keep(shelf, index, execute({ops::copy, {&tensor, 1}, {}})[0]);
  }
  if (index >= std::ssize(shelf.tensors)) shelf.tensors.resize(graph.values.capacity());
  shelf.tensors[index] = tensor;
  payload.counted_by = shelf.id;
  shelf.bytes += pinned + kOverheadBytes;

  auto& [line, total] = holders();
  total += pinned + kOverheadBytes;
  if (!place_in_line_) place_in_line_ = line.insert(line.end(), this);
  for (auto next = line.begin(); total > kSharedBudget && next != line.end();) {
    if (Recording* oldest = *next++; oldest != this) oldest->evict();
  }
}

void Recording::clear(Shelf& shelf) {
  holders().bytes -= shelf.bytes;
  shelf = {};
}

void Recording::evict() {
  if (!place_in_line_) return;
  clear(values_);
  clear(gradients_);
  holders().oldest_first.erase(*std::exchange(place_in_line_, std::nullopt));
}

}  // namespace wb
