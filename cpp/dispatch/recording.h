// A graph together with its values and derivatives, kept only so that they can be looked at. Those
// that its budget allows are in memory. What a backward pass needs is held by the tape.
#pragma once

#include <array>
#include <list>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/graph.h"
#include "core/parallel.h"
#include "dispatch/recompute.h"
#include "dispatch/request.h"
#include "dispatch/spill.h"
#include "dispatch/statistics.h"
#include "dispatch/transfer.h"

namespace wb {

// A place where a value's elements left the runtime.
struct Escape {
  ValueIndex value;
  const char* how;
  host::SourcePosition position;
  NodeIndex nodes_before;
};

// The first tensor that a call of a module gave, or kNoIndex if it raised or there is none here.
struct ModuleResult {
  std::string path;
  ValueIndex value;
};

class Recording {
 public:
  // That of a tape until someone looks at it, and the most that is held on other devices.
  static constexpr int64_t kLeanBudget = int64_t{64} << 20;
  // What a kept value costs beside its elements, so that a million scalars are bounded too.
  static constexpr int64_t kOverheadBytes = 320;
  // Ops past this many are only counted.
  static constexpr size_t kMaxNodes = 1'000'000;

  // What becomes of a tensor that the budget has no room for.
  enum class Excess {
    dropped,
    spilled,  // Its statistics stay, and unless the budget is 0 its elements go to disk.
    kept,     // A file opens whole, whatever limits it was recorded under.
  };

  // Room for a step of a real model: a quarter of the memory, or half of what is left of it.
  static int64_t model_budget();

  // Whether this process has a device's values, in its own memory or a driver's.
  static bool is_local(const Device& device);

  // With no budget, it takes the one that suits it.
  Recording(std::optional<int64_t> budget, Excess excess);
  Recording(const Recording&) = delete;
  ~Recording();

  bool is_full() const { return graph.nodes.size() >= kMaxNodes && excess_ != Excess::kept; }

  // Copies memory that another library can write, and leaves `reserved` bytes of the budget for
  // what is still to come. Other threads may run meanwhile, and add to the graph.
  void keep(Part part, ValueIndex index, const Tensor& tensor, int64_t reserved = 0) {
    keep(part, index, tensor, part, reserved);
  }
  // The same, out of the room for another part.
  void keep(Part part, ValueIndex index, const Tensor& tensor, Part charged, int64_t reserved);
  // Holds a value that `recompute` starts from, whether or not the budget has room.
  void anchor(ValueIndex index, const Tensor& tensor);
  // From now on nothing is dropped, since someone is looking.
  void keep_everything();
  // Null if there is no room on disk, even at the expense of older recordings.
  std::shared_ptr<Payload> spill(const std::byte* data, int64_t nbytes);
  // For a view of that, whose statistics are kept already.
  void keep_spilled(Part part, ValueIndex index, const Tensor& spilled);
  // Notes that a value's gradient is another of the values, and shares what is kept of that.
  void share_as_gradient(ValueIndex index, ValueIndex gradient);
  // Notes that the part exists, with what is known of it.
  void keep_statistics(Part part, ValueIndex index, const std::optional<Statistics>& statistics);
  void forget_gradients();

  // Whether the part exists, kept or not.
  bool has(Part part, ValueIndex index) const {
    return index < std::ssize(shelf(part).exists) && shelf(part).exists[index];
  }
  bool is_kept(Part part, ValueIndex index) const { return bool(shelved(part, index)); }
  // Whether another library may have written to its memory since it became that value.
  bool has_changed(ValueIndex index, const Tensor& tensor) const;
  // Null if it was not kept. It may have to be read from disk.
  Tensor kept(Part part, ValueIndex index) const;
  Tensor in_memory(Part part, ValueIndex index) const;
  std::optional<Statistics> statistics(Part part, ValueIndex index) const;

  // The times of work that was only queued or launched are corrected once it is done. `index` is
  // that of a node or a transfer, and whoever reads those calls `settle_times` first.
  enum class Timed { node, transfer };
  void time_later(Timed what, size_t index, std::shared_ptr<Stopwatch> stopwatch);
  void settle_times();
  size_t unsettled_count() const { return unsettled_.size(); }

  // Whether the elements of a node with this scope, or that differentiates that one, are wanted.
  bool selects(const Scope* scope, NodeIndex forward);

  // Those within the budget.
  int64_t bytes() const { return shelves_[0].bytes + shelves_[1].bytes + shelves_[2].bytes; }
  static int64_t total_bytes();
  int64_t spilled_bytes() const { return spill_ ? spill_->nbytes() : 0; }
  int64_t room_for(Part part) const;

  int64_t budget;
  Graph graph;
  std::vector<Escape> escapes;
  // Of a tape: where a value went into a variable, or left the runtime when already past a cut.
  std::vector<Escape> handovers;
  std::vector<Transfer> transfers;
  std::vector<ModuleResult> module_results;
  std::vector<Request> requests;  // Of a tape the latest; else the latest from each line.
  std::unordered_map<NodeIndex, std::string> failures;
  std::unordered_map<ValueId, std::string> names;  // What the user's code calls a value.
  int64_t dropped_nodes = 0;
  int64_t pass_count = 0;           // Of a tape, whose backward passes each replace the gradients.
  bool has_distant_values = false;  // On a device that is not local.
  // If there are any, only what these modules take and give is kept. Each with whether it has run.
  std::map<std::string, bool> modules;

  // For `recompute`.
  bool is_recomputable = false, has_dropped = false, is_in_a_pass = false;
  std::shared_ptr<const PassRecord> last_pass;
  const int threads = thread_count();
  std::unordered_set<NodeIndex> anchored_nodes;  // Their ops are repeatable, but not these calls.

 private:
  struct Shelf {
    std::vector<Tensor> tensors;  // Some may be spilled.
    std::vector<bool> exists;
    std::unordered_map<ValueIndex, Statistics> statistics;
    int64_t bytes = 0;
    uint64_t id = fresh_id();
  };

  struct Unsettled {
    Timed what;
    size_t index;
    std::shared_ptr<Stopwatch> stopwatch;
  };

  bool try_to_settle(const Unsettled& entry);

  Shelf& shelf(Part part) { return shelves_[static_cast<size_t>(part)]; }
  const Shelf& shelf(Part part) const { return shelves_[static_cast<size_t>(part)]; }

  Tensor shelved(Part part, ValueIndex index) const {
    return index < std::ssize(shelf(part).tensors) ? shelf(part).tensors[index] : Tensor();
  }
  int64_t held_bytes() const { return bytes() + anchored_bytes_; }

  // What keeping a tensor would add to the memory that a shelf holds.
  static int64_t unpinned_bytes(const Shelf& shelf, const Tensor& tensor);
  void store(Shelf& shelf, ValueIndex index, const Tensor& tensor, int64_t& tally, int64_t pinned);
  bool share_a_number(ValueIndex index, const Tensor& tensor);
  void keep_past_budget(Part part, ValueIndex index, const Tensor& tensor);
  std::optional<Statistics> measured(const Tensor& tensor) const;
  void put(Shelf& shelf, ValueIndex index, const Tensor& tensor);

  // In eviction.cpp.
  void count(int64_t bytes);
  void uncount();
  void evict();
  void spill_lone_anchors();
  Tensor move_to_disk(Shelf& shelf, ValueIndex index);
  Spill& own_spill();
  Spill& spill_with_room_for(int64_t nbytes);
  void forget_spilled();

  Excess excess_;
  const bool is_budget_chosen_;
  int64_t shared_budget_ = 0;   // For all recordings, as this one found it.
  int64_t anchored_bytes_ = 0;  // Outside the budget.
  int64_t shared_anchors_ = 0;  // Of those, what others held too when that was last checked.
  int64_t device_bytes_ = 0;    // Outside host memory.
  std::vector<ValueIndex> large_anchors_;  // Whose memory the budget does not count.
  std::optional<Spill> spill_;
  std::map<std::tuple<std::string, DType, Device*, bool>, Tensor> numbers_;  // Among the anchors.
  std::array<Shelf, 3> shelves_;
  mutable std::unordered_map<ValueId, Statistics> measured_;  // Of the large kept tensors.
  std::list<Unsettled> unsettled_;
  std::optional<std::list<Recording*>::iterator> place_in_line_;
};

}  // namespace wb
