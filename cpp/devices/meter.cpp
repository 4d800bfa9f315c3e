#include "devices/meter.h"

#include <cmath>
#include <utility>

#include "core/allocator.h"
#include "devices/gpu/codegen/binary_cache.h"
#include "devices/placement.h"

namespace wb::meter {

constinit thread_local Shard* own_shard = nullptr;

namespace {

using metrics::Metric;
using enum metrics::Definition::Kind;

// From here up, timing a call costs under a hundredth of it.
constexpr int64_t kQuickNs = 10'000;
// A quick call is timed once in 64 on average. A fixed interval could keep step with a loop.
constexpr int kMinInterval = 46, kIntervals = 37;

Metric& ops = *metrics::define({counter, "wb_ops_total", "Kernels run.", {"op", "device"}});
Metric& op_seconds =
    *metrics::define({histogram,
                      "wb_op_seconds",
                      "Time in kernels, or on a GPU in launching them. Quick ones are sampled.",
                      {"op", "device"},
                      {1e-7, 3e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1,
                       0.3, 1, INFINITY}});
Metric& op_bytes = *metrics::define({counter,
                                     "wb_op_bytes_total",
                                     "Bytes of new results. Views and updates in place have none.",
                                     {"op", "device"}});
Metric& transfers = *metrics::define({counter,
                                      "wb_transfers_total",
                                      "Copies between devices.",
                                      {"source", "destination", "reason"}});
Metric& transfer_bytes = *metrics::define({counter,
                                           "wb_transfer_bytes_total",
                                           "Bytes copied between devices.",
                                           {"source", "destination", "reason"}});
Metric& kernel_cache = *metrics::define({counter,
                                         "wb_kernel_cache_total",
                                         "GPU kernels found on disk (hit) or compiled (miss).",
                                         {"result"}});
Metric& device_bytes =
    *metrics::define({gauge, "wb_device_bytes", "Bytes that a device's tensors hold.", {"device"}});
Metric& allocator_bytes = *metrics::define({gauge,
                                            "wb_allocator_bytes",
                                            "Host memory in use (live) or kept for reuse (cached).",
                                            {"state"}});

metrics::Series& unlisted = *new metrics::Series(op_seconds.definition.bounds);

// A parallel device's work is counted on its components, so its own counters go to no metric.
metrics::Series& series_for(Metric& metric, const Op& op, const Device& device) {
  if (device.kind == Device::Kind::parallel) return unlisted;
  return metric.series_or_other({op.name, device.name()});
}

// Never freed, so that what a thread counted outlives it.
constinit std::atomic<Shard*> shards = nullptr;

Shard* take_shard() {
  for (Shard* shard = shards; shard; shard = shard->next) {
    if (!shard->is_taken.exchange(true)) return shard;
  }
  Shard* shard = new Shard{.next = shards};
  while (!shards.compare_exchange_weak(shard->next, shard)) {
  }
  return shard;
}

struct Lease {
  Lease() { own_shard = take_shard(); }
  ~Lease() { std::exchange(own_shard, nullptr)->is_taken = false; }
};

}  // namespace

void Count::report_to(metrics::Series& series) {
  const int64_t now = total();
  series.add(static_cast<double>(now - std::exchange(reported_, now)));
}

void OpCounters::note_time(int64_t size, int64_t start_ns) {
  const int64_t elapsed_ns = now_ns() - start_ns;
  if (size > quick_up_to) {
    seconds_series.observe(elapsed_ns * 1e-9);
    if (elapsed_ns < kQuickNs) quick_up_to = size;
    return;
  }
  seconds_series.observe(elapsed_ns * 1e-9, std::exchange(untimed, 0));
  interval = kMinInterval + static_cast<int>(start_ns % kIntervals);
}

OpCounters& new_counters(const Op& op, const Device& device) {
  static thread_local const Lease lease;
  // A shard that has just been taken over may have it already.
  if (OpCounters* found = own_shard->find(op, device)) return *found;
  std::atomic<OpCounters*>& bin = own_shard->bin(op, device);
  bin = new OpCounters{.op = &op,
                       .device = &device,
                       .next = bin,
                       .calls_series = series_for(ops, op, device),
                       .bytes_series = series_for(op_bytes, op, device),
                       .seconds_series = series_for(op_seconds, op, device)};
  return *bin;
}

void Run::report(TensorSpan outputs) const {
  if (is_sampled_) counters_.note_time(size_, start_ns_);
  if (!events::is_wanted(events::Kind::op) || counters_.device->kind == Device::Kind::parallel)
    return;
  // An update in place leaves its result in its first input. A traced branch may have none.
  const TensorSpan results = outputs.empty() && !counters_.op->kernel ? inputs_ : outputs;
  events::publish({.kind = events::Kind::op,
                   .name = counters_.op->name,
                   .device = counters_.device->name().c_str(),
                   .result = results.empty() ? std::nullopt : std::optional(results[0].type()),
                   .start_ns = start_ns_});
}

void publish_failure(const Op& op, const Device& device, const std::exception& error) {
  if (!events::is_wanted(events::Kind::failure)) return;
  const std::string_view message = error.what();
  if (message.starts_with("KeyboardInterrupt:")) return;  // Stop is no fault of the op.
  events::publish({.kind = events::Kind::failure,
                   .name = op.name,
                   .device = device.name().c_str(),
                   .text = std::string(message.substr(0, message.find('\n')))});
}

void count_transfer(const Tensor& x, const Device& destination, const char* reason) {
  const metrics::Labels labels{x.device().name(), destination.name(), reason};
  transfers.series_or_other(labels).add(1);
  transfer_bytes.series_or_other(labels).add(static_cast<double>(x.type().nbytes()));
}

void refresh() {
  for (Shard* shard = shards; shard; shard = shard->next) {
    for (OpCounters* counters : shard->bins) {
      for (; counters; counters = counters->next) {
        counters->calls.report_to(counters->calls_series);
        counters->bytes.report_to(counters->bytes_series);
      }
    }
  }
  kernel_cache.series({"hit"}).set(gpu::cache_hits);
  kernel_cache.series({"miss"}).set(gpu::cache_misses);
  for (const Device* device : known_devices()) {
    device_bytes.series_or_other({device->name()}).set(device->live_bytes());
  }
  const allocator::Usage usage = allocator::usage();
  allocator_bytes.series({"live"}).set(usage.live_bytes);
  allocator_bytes.series({"cached"}).set(usage.cached_bytes);
}

}  // namespace wb::meter
