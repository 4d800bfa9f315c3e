#include "core/metrics.h"

#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/error.h"

namespace wb::metrics {
namespace {

using Kind = Definition::Kind;

struct Registry {
  Registry();

  std::mutex mutex;  // Guards this list, and each metric's list of series.
  std::vector<std::shared_ptr<Metric>> metrics;
};

Registry& registry() {
  static auto& instance = *new Registry;  // Threads may outlive static destructors.
  return instance;
}

// A child must not inherit the lock from a thread that it does not have.
Registry::Registry() {
  constexpr auto unlock = [] { registry().mutex.unlock(); };
  pthread_atfork([] { registry().mutex.lock(); }, unlock, unlock);
}

// Prometheus adds suffixes, and rejects a page on which two metrics share a name.
std::vector<std::string> names_taken_by(const Definition& definition) {
  std::string name = definition.name;
  if (definition.kind == Kind::gauge) return {name};
  if (definition.kind == Kind::histogram) {
    return {name, name + "_bucket", name + "_count", name + "_sum"};
  }
  if (name.ends_with("_total")) name.erase(name.rfind('_'));
  return {name, name + "_total"};
}

void check_same(const Definition& old, const Definition& given) {
  const char* difference = old.kind != given.kind       ? "another kind"
                           : old.labels != given.labels ? "other labels"
                           : old.bounds != given.bounds ? "other buckets"
                                                        : nullptr;
  if (!difference) return;
  fail(ErrorKind::value, "'", old.name, "' already exists, with ", difference,
       "; wb.metrics.remove(\"", old.name, "\") frees the name");
}

}  // namespace

// Not `fetch_add`, which Apple's older libraries lack for doubles.
void Series::add(double amount) {
  double seen = value();
  while (!value_.compare_exchange_weak(seen, seen + amount, std::memory_order_relaxed)) {
  }
}

void Series::observe(double value, int64_t times) {
  const auto bound = std::ranges::lower_bound(bounds_, std::isnan(value) ? INFINITY : value);
  counts_[bound - bounds_.begin()].fetch_add(times, std::memory_order_relaxed);
  if (std::isfinite(value)) add(value * times);
}

Series* Metric::find_or_add(const Labels& values, size_t limit) {
  const std::lock_guard lock(registry().mutex);
  if (series_.size() >= limit && !series_.contains(values)) return nullptr;
  return &series_.try_emplace(values, definition.bounds).first->second;
}

Series& Metric::series(const Labels& values) {
  if (Series* found = find_or_add(values, kMaxSeries)) return *found;
  fail(ErrorKind::value, "a metric has at most ", kMaxSeries,
       " sets of label values; a label should not hold a step, an id or a measurement");
}

Series& Metric::series_or_other(const Labels& values) {
  if (Series* found = find_or_add(values, kMaxSeries - 1)) return *found;
  return series(Labels(values.size(), "other"));
}

std::vector<std::pair<Labels, const Series*>> Metric::all_series() const {
  const std::lock_guard lock(registry().mutex);
  std::vector<std::pair<Labels, const Series*>> list;
  for (const auto& [values, series] : series_) list.emplace_back(values, &series);
  return list;
}

std::shared_ptr<Metric> define(Definition definition) {
  const std::lock_guard lock(registry().mutex);
  auto& metrics = registry().metrics;
  const std::vector<std::string> wanted = names_taken_by(definition);
  for (const auto& metric : metrics) {
    const Definition& old = metric->definition;
    if (old.name == definition.name) {
      check_same(old, definition);
      return metric;
    }
    const auto shared = std::ranges::find_first_of(wanted, names_taken_by(old));
    if (shared != wanted.end()) {
      fail(ErrorKind::value, "Prometheus would know both '", definition.name, "' and '", old.name,
           "' as '", *shared, "'");
    }
  }
  if (metrics.size() == kMaxMetrics) {
    fail(ErrorKind::value, "there can be at most ", kMaxMetrics, " metrics");
  }
  return metrics.emplace_back(std::make_shared<Metric>(std::move(definition)));
}

std::shared_ptr<Metric> find(std::string_view name) {
  const std::lock_guard lock(registry().mutex);
  for (const auto& metric : registry().metrics) {
    if (metric->definition.name == name) return metric;
  }
  fail(ErrorKind::value, "there is no metric named '", name, "'");
}

void remove(std::string_view name) {
  const std::shared_ptr<Metric> metric = find(name);
  const std::lock_guard lock(registry().mutex);
  std::erase(registry().metrics, metric);
}

std::vector<std::shared_ptr<Metric>> all() {
  const std::lock_guard lock(registry().mutex);
  return registry().metrics;
}

}  // namespace wb::metrics
