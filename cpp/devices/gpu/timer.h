// Times ops by the device's own clock, and tells the times by the host's.
#pragma once

#include "devices/device.h"
#include "devices/gpu/drivers/driver.h"

namespace wb::gpu {

// Used under the host's lock.
class Timer {
 public:
  explicit Timer(Driver& driver) : driver_(driver) {}

  // It starts with the next work, so the time that compiling a kernel takes is left out.
  std::shared_ptr<Stopwatch> start_stopwatch();
  void before_work();

 private:
  struct Start;
  class MarkerStopwatch;

  Driver& driver_;
  std::weak_ptr<Start> awaited_;  // By the stopwatches that have seen no work yet.
  std::shared_ptr<const ClockSample> origin_;
};

}  // namespace wb::gpu
