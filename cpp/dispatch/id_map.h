// Finds a value's place in a graph from its id. A tape asks this of every operand of every op,
// and std::unordered_map would allocate a node per entry.
#pragma once

#include <utility>
#include <vector>

#include "core/graph.h"

namespace wb {

class IdMap {
 public:
  ValueIndex find(ValueId id) const { return slots_[position(id)].index; }

  void set(ValueId id, ValueIndex index) {
    if (2 * ++insertions_ > slots_.size()) grow();
    slots_[position(id)] = {id, index};
  }

 private:
  struct Slot {
    ValueId id = kNoValue;
    ValueIndex index = kNoIndex;
  };

  // The slot that holds `id`, or the free one that would. Fibonacci hashing spreads the runs of
  // consecutive ids, which linear probing would otherwise have to walk.
  size_t position(ValueId id) const {
    size_t at = id * 0x9E3779B97F4A7C15 >> (64 - bits_);
    while (slots_[at].id != id && slots_[at].id != kNoValue) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  void grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(4 * slots_.size()));
    bits_ += 2;
    for (const Slot& slot : old) {
      if (slot.id != kNoValue) slots_[position(slot.id)] = slot;
    }
  }

  int bits_ = 6;
  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << bits_);
  size_t insertions_ = 0;
};

}  // namespace wb
