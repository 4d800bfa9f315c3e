// A graph together with as many of its values and gradients as its budget allows, kept only so
// that they can be looked at. What a backward pass needs is held by the tape, and never evicted.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "core/graph.h"

namespace wb {

// A place where a value's elements left the runtime.
struct Escape {
  ValueIndex value;
  const char* how;
  host::SourcePosition position;
};

class Recording {
 public:
  static constexpr int64_t kDefaultBudget = int64_t{64} << 20;
  // Shared by all recordings, since a notebook's `Out` keeps whatever was displayed.
  static constexpr int64_t kSharedBudget = int64_t{256} << 20;

  explicit Recording(int64_t budget) : budget(budget) {}
  Recording(const Recording&) = delete;
  ~Recording() { evict(); }

  void keep_value(ValueIndex index, const Tensor& value) { keep(values_, index, value); }
  void keep_gradient(ValueIndex index, const Tensor& gradient);
  void forget_gradients();

  // Null if it was not kept.
  Tensor value(ValueIndex index) const { return values_.at(index); }
  Tensor gradient(ValueIndex index) const { return gradients_.at(index); }
  bool has_gradient(ValueIndex index) const {
    return index < std::ssize(reached_) && reached_[index];
  }

  static int64_t total_bytes();

  const int64_t budget;
  Graph graph;
  std::vector<Escape> escapes;

 private:
  // Values and gradients get half the budget each, so a long forward pass leaves room for both.
  struct Shelf {
    Tensor at(ValueIndex index) const {
      return index < std::ssize(tensors) ? tensors[index] : Tensor();
    }

    std::vector<Tensor> tensors;
    int64_t bytes = 0;
    uint64_t id = fresh_id();
  };

  void keep(Shelf& shelf, ValueIndex index, const Tensor& tensor);
  void clear(Shelf& shelf);
  void evict();

  Shelf values_, gradients_;
  std::vector<bool> reached_;
  std::optional<std::list<Recording*>::iterator> place_in_line_;
};

}  // namespace wb
