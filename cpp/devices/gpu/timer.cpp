#include "devices/gpu/timer.h"

#include "core/clock.h"

namespace wb::gpu {
namespace {

// The two clocks drift apart, and CUDA gives a span of time only as a 32-bit float.
constexpr int64_t kOriginLifetimeNs = 1'000'000'000;

}  // namespace

struct Timer::Start {
  std::shared_ptr<const ClockSample> origin;
  int64_t submitted_ns;
  std::unique_ptr<Marker> mark;
};

class Timer::MarkerStopwatch final : public Stopwatch {
 public:
  MarkerStopwatch(Driver& driver, std::shared_ptr<Start> start)
      : driver_(driver), start_(std::move(start)) {}

  void stop() override {
    stopped_ns_ = now_ns();
    if (start_->mark) return void(end_ = driver_.mark());
    start_.reset();
  }

  std::optional<Reading> read() override {
    if (!end_ || is_forked) return Reading{stopped_ns_, 0};  // A view, say, is no work at all.
    try {
      if (!end_->is_reached()) return std::nullopt;
      const auto& [origin, submitted_ns, mark] = *start_;
      // The clocks are matched only to within some microseconds.
      return Reading{std::max(origin->host_ns + mark->ns_since(*origin->mark), submitted_ns),
                     end_->ns_since(*mark)};
    } catch (const Error& error) {
      return Reading{start_->submitted_ns, 0, error.what()};
    }
  }

 private:
  Driver& driver_;
  std::shared_ptr<Start> start_;
  std::unique_ptr<Marker> end_;
  int64_t stopped_ns_ = 0;
};

std::shared_ptr<Stopwatch> Timer::start_stopwatch() {
  std::shared_ptr<Start> start = awaited_.lock();
  if (!start) awaited_ = start = std::make_shared<Start>();
  return std::make_shared<MarkerStopwatch>(driver_, std::move(start));
}

void Timer::before_work() {
  const std::shared_ptr<Start> start = std::exchange(awaited_, {}).lock();
  if (!start) return;
  if (!origin_ || now_ns() - origin_->host_ns > kOriginLifetimeNs) {
    origin_ = std::make_shared<ClockSample>(driver_.now());
  }
  *start = {origin_, now_ns(), driver_.mark()};
}

}  // namespace wb::gpu
