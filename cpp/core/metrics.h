// Named counters, gauges and histograms, each with a series for every set of label values.
// Everything here may be used on any thread, with or without the host's lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace wb::metrics {

inline constexpr size_t kMaxMetrics = 1000;
inline constexpr size_t kMaxSeries = 2000;  // Of one metric.

using Labels = std::vector<std::string>;

struct Definition {
  enum class Kind { counter, gauge, histogram };

  Kind kind;
  std::string name, description;
  Labels labels{};
  std::vector<double> bounds{};  // A histogram's rising upper bounds, the last of them infinite.
};

// Each update is atomic and takes no lock.
class Series {
 public:
  explicit Series(const std::vector<double>& bounds) : bounds_(bounds), counts_(bounds.size()) {}

  void add(double amount);
  void set(double value) { value_.store(value, std::memory_order_relaxed); }
  // NaN counts in the last bucket. Only finite values are summed, or one would spoil the sum for
  // good.
  void observe(double value, int64_t times = 1);

  // For a histogram, the sum of what was observed.
  double value() const { return value_.load(std::memory_order_relaxed); }
  std::vector<int64_t> counts() const { return {counts_.begin(), counts_.end()}; }

 private:
  const std::vector<double>& bounds_;
  std::atomic<double> value_ = 0;
  std::vector<std::atomic<int64_t>> counts_;
};

class Metric {
 public:
  explicit Metric(Definition definition) : definition(std::move(definition)) {}

  // Made when first asked for, and as long-lived as the metric. Past the limit it is an error.
  Series& series(const Labels& values);
  // For the runtime, whose work must not fail: past the limit, every label reads "other".
  Series& series_or_other(const Labels& values);

  std::vector<std::pair<Labels, const Series*>> all_series() const;

  const Definition definition;

 private:
  Series* find_or_add(const Labels& values, size_t limit);

  std::map<Labels, Series> series_;
};

// Defining a metric again in the same way gives the same one, so that a cell can be run twice.
std::shared_ptr<Metric> define(Definition definition);
std::shared_ptr<Metric> find(std::string_view name);
void remove(std::string_view name);
// In the order of their definition.
std::vector<std::shared_ptr<Metric>> all();

}  // namespace wb::metrics
