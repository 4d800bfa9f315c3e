// Where the runtime measures itself, for its metrics and for subscribers to its events.
//
// A small op cannot afford a lock, a locked instruction or a look at the clock. So each thread
// keeps counters that it alone writes, and they are added up when someone reads the metrics.
#pragma once

#include <array>
#include <atomic>

#include "core/clock.h"
#include "core/events.h"
#include "core/metrics.h"
#include "devices/device.h"

namespace wb::meter {

// A total with one writer, which therefore needs only a plain load and store.
class Count {
 public:
  void add(int64_t amount) { total_.store(total() + amount, std::memory_order_relaxed); }
  // Needs the host's lock.
  void report_to(metrics::Series& series);

 private:
  int64_t total() const { return total_.load(std::memory_order_relaxed); }

  std::atomic<int64_t> total_ = 0;
  int64_t reported_ = 0;
};

// One thread's calls of one op on one device.
struct OpCounters {
  // Calls no larger than one that has been seen to be quick are only sampled.
  bool is_due(int64_t size) { return size > quick_up_to || ++untimed >= interval; }
  void note_time(int64_t size, int64_t start_ns);

  const Op* const op;
  const Device* const device;
  OpCounters* const next;  // In its bin.
  Count calls{}, bytes{};
  int64_t quick_up_to = -1;
  int untimed = 0, interval = 1;
  metrics::Series &calls_series, &bytes_series, &seconds_series;
};

// A thread's counters, by address of op and device. It passes to another thread when that one ends.
struct Shard {
  static constexpr int kBits = 10;

  std::atomic<OpCounters*>& bin(const Op& op, const Device& device) {
    const uint64_t key = reinterpret_cast<uintptr_t>(&op) ^ reinterpret_cast<uintptr_t>(&device);
    return bins[key * 0x9E3779B97F4A7C15 >> (64 - kBits)];
  }

  OpCounters* find(const Op& op, const Device& device) {
    OpCounters* counters = bin(op, device).load(std::memory_order_relaxed);
    while (counters && (counters->op != &op || counters->device != &device))
      counters = counters->next;
    return counters;
  }

  std::array<std::atomic<OpCounters*>, 1 << kBits> bins{};
  std::atomic<bool> is_taken = true;
  Shard* next = nullptr;
};

extern constinit thread_local Shard* own_shard;

OpCounters& new_counters(const Op& op, const Device& device);

inline OpCounters& counters_of(const Op& op, const Device& device) {
  OpCounters* counters = own_shard ? own_shard->find(op, device) : nullptr;
  return counters ? *counters : new_counters(op, device);
}

// Counts, and perhaps times, the kernel that runs between its construction and `done`.
class Run {
 public:
  Run(const Device& device, const Call& call, std::span<const TensorType> results = {})
      : counters_(counters_of(call.op, device)), inputs_(call.inputs) {
    for (const TensorType& type : results) nbytes_ += type.nbytes();
    size_ = nbytes_ + (inputs_.empty() ? 0 : inputs_[0].count());
    is_sampled_ = counters_.is_due(size_);
    if (is_sampled_ || events::is_wanted(events::Kind::op)) [[unlikely]] {
      start_ns_ = now_ns();
    }
  }

  // An update in place gives no outputs.
  void done(TensorSpan outputs = {}) const {
    if (start_ns_) [[unlikely]] {
      report(outputs);
    }
    counters_.calls.add(1);
    if (outputs.empty()) return;
    const bool is_view = !inputs_.empty() && &outputs[0].payload() == &inputs_[0].payload();
    if (!is_view) counters_.bytes.add(nbytes_);
  }

 private:
  void report(TensorSpan outputs) const;

  OpCounters& counters_;
  const TensorSpan inputs_;
  int64_t nbytes_ = 0, start_ns_ = 0;
  int64_t size_;  // Only has to grow with the work.
  bool is_sampled_;
};

void count_transfer(const Tensor& x, const Device& destination, const char* reason);

// Call it in the `catch` block, with the host's lock.
void publish_failure(const Op& op, const Device& device, const std::exception& error);

// As `blaming`, for a part of an op's work that does not pass through `apply`.
auto as_op(const Op& op, const Device& device, const auto& body) {
  try {
    return blaming(op.name, body);
  } catch (const std::exception& error) {
    publish_failure(op, device, error);
    throw;
  }
}

// Brings the metrics up to date with the counters and the devices. Needs the host's lock.
void refresh();

}  // namespace wb::meter
