#include "devices/meter.h"

#include <cmath>
#include <utility>

#include "core/allocator.h"
#include "devices/gpu/codegen/binary_cache.h"
#include "devices/placement.h"

namespace wb::meter {

constinit thread_local Sheet* own_sheet = nullptr;

namespace {

using metrics::Metric;
using enum metrics::Definition::Kind;

// From here up, timing a call costs under a hundredth of it.
constexpr int64_t kQuickNs = 10'000;
// A quick call is timed once in 64 on average. A fixed interval could keep step with a loop.
constexpr int kShortestInterval = 46, kIntervals = 37;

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

// A parallel device's work is counted on its components, so its own tallies go to no metric.
metrics::Series& series_for(Metric& metric, const Op& op, const Device& device) {
  if (device.kind == Device::Kind::parallel) return unlisted;
  return metric.series_or_other({op.name, device.name()});
}

// Never freed, so that what a thread counted outlives it.
constinit std::atomic<Sheet*> sheets = nullptr;

Sheet* take_sheet() {
  for (Sheet* sheet = sheets; sheet; sheet = sheet->next) {
    if (!sheet->is_taken.exchange(true)) return sheet;
  }
  Sheet* sheet = new Sheet{.next = sheets};
  while (!sheets.compare_exchange_weak(sheet->next, sheet)) {
  }
  return sheet;
}

struct Lease {
  Lease() { own_sheet = take_sheet(); }
  ~Lease() { std::exchange(own_sheet, nullptr)->is_taken = false; }
};

}  // namespace

void Count::report_to(metrics::Series& series) {
  const int64_t now = total();
  series.add(static_cast<double>(now - std::exchange(reported_, now)));
}

void Tally::note_time(int64_t size, int64_t start_ns) {
  const int64_t elapsed_ns = now_ns() - start_ns;
  if (size > quick_up_to) {
    seconds_series.observe(elapsed_ns * 1e-9);
    if (elapsed_ns < kQuickNs) quick_up_to = size;
    return;
  }
  seconds_series.observe(elapsed_ns * 1e-9, std::exchange(untimed, 0));
  interval = kShortestInterval + static_cast<int>(start_ns % kIntervals);
}

Tally& new_tally(const Op& op, const Device& device) {
  static thread_local const Lease lease;
  // A sheet that has just been taken over may have it already.
  if (Tally* found = own_sheet->find(op, device)) return *found;
  std::atomic<Tally*>& bin = own_sheet->bin(op, device);
  bin = new Tally{.op = &op,
                  .device = &device,
                  .next = bin,
                  .calls_series = series_for(ops, op, device),
                  .bytes_series = series_for(op_bytes, op, device),
                  .seconds_series = series_for(op_seconds, op, device)};
  return *bin;
}

void Run::report(TensorSpan outputs) const {
  if (is_sampled_) tally_.note_time(size_, start_ns_);
  if (!events::is_wanted(events::Kind::op) || tally_.device->kind == Device::Kind::parallel) return;
  // An update in place leaves its result in its first input. A traced branch may have none.
  const TensorSpan results = outputs.empty() && !tally_.op->kernel ? inputs_ : outputs;
  events::publish({.kind = events::Kind::op,
                   .name = tally_.op->name,
                   .device = tally_.device->name().c_str(),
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
  for (Sheet* sheet = sheets; sheet; sheet = sheet->next) {
    for (Tally* tally : sheet->bins) {
      for (; tally; tally = tally->next) {
        tally->calls.report_to(tally->calls_series);
        tally->bytes.report_to(tally->bytes_series);
      }
    }
  }
  kernel_cache.series({"hit"}).set(gpu::cache_counts().hits);
  kernel_cache.series({"miss"}).set(gpu::cache_counts().misses);
  for (const Device* device : known_devices()) {
    device_bytes.series_or_other({device->name()}).set(device->live_bytes());
  }
  const allocator::Usage usage = allocator::usage();
  allocator_bytes.series({"live"}).set(usage.live_bytes);
  allocator_bytes.series({"cached"}).set(usage.cached_bytes);
}

}  // namespace wb::meter
